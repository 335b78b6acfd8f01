"""`modemtune bench roles`."""

from typing import Any

import click

from modemtune_host.cli import output


def measure(quick: bool) -> dict[str, Any]:
    from modemtune_host.bench import roles as bench

    with output.progress("Building and loading each role", None):
        return {name: bench.measure(case) for name, case in bench.CASES.items()}


def show(result: dict[str, Any]) -> None:
    rows = [
        [name, str(it["files"]), *(f"{it[key] / 1024:.1f}" for key in ("flash", "packed", "heap"))]
        for name, it in result.items()
    ]
    header = ["", "Modules", "Flash", "Packed", "Heap"]
    output.print_table(header, rows, "Each role as Arm machine code, KB")


@click.command()
@output.json_option
def roles(as_json: bool) -> None:
    """Measure the flash and heap that each role takes on a board."""
    (output.print_json if as_json else show)(measure(quick=False))
