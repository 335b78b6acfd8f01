"""`modemtune irsa`."""

import click

from modemtune_host.cli.irsa import analysis, sweep


@click.group(commands=[sweep.sweep, analysis.threshold, analysis.search])
def irsa() -> None:
    """Simulate and analyse IRSA: sweeps, thresholds and the best degree distribution."""
