"""`modemtune bench`: every benchmark, or one by name."""

import click

from modemtune_host.cli import output
from modemtune_host.cli.bench import ablate, cost, goodput, node, regret, roles, session, speed

_BENCHMARKS = {
    "goodput": goodput,
    "ablate": ablate,
    "regret": regret,
    "cost": cost,
    "roles": roles,
    "speed": speed,
    "session": session,
    "node": node,
}


@click.group(
    invoke_without_command=True,
    commands=[getattr(module, name) for name, module in _BENCHMARKS.items()],
)
@click.option("--quick", is_flag=True, help="Few runs: rough figures, soon.")
@output.json_option
@click.pass_context
def bench(context: click.Context, quick: bool, as_json: bool) -> None:
    """Measure the tuners and the simulator against their rivals.

    With no COMMAND, run them all.
    """
    if name := context.invoked_subcommand:
        context.default_map = {name: {"quick": quick, "as_json": as_json}}
    elif as_json:
        output.print_json({name: module.measure(quick) for name, module in _BENCHMARKS.items()})
    else:
        for module in _BENCHMARKS.values():
            module.show(module.measure(quick))
