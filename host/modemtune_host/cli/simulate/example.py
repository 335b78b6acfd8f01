"""`modemtune simulate example`."""

import click


@click.command()
@click.argument("name", required=False)
def example(name: str | None) -> None:
    """Print a commented scenario file to start from, or list their names."""
    from modemtune_host import scenario

    if name:
        click.echo(scenario.example(name).read_text(encoding="utf-8"), nl=False)
    else:
        click.echo("\n".join(scenario.EXAMPLES))
