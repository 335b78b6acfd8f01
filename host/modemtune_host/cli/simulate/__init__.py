"""`modemtune simulate`."""

import click

from modemtune_host.cli.simulate import example, irsa, link


@click.group(commands=[link.link, irsa.irsa, example.example])
def simulate() -> None:
    """Compare policies on a simulated link or IRSA network."""
