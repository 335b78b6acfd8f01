"""`modemtune reproduce`."""

from dataclasses import asdict, astuple
from importlib import import_module
from pathlib import Path

import click

from modemtune_host.cli import output

# Each paper's authors, and the modules of `modemtune_host.reproduce` that draw its figures.
PAPERS = {
    "link": (
        "Anjangi and Chitre",
        {"two_schemes": "Fig. 1", "boundaries": "Figs. 2 to 5", "hybrid": "Fig. 6"},
    ),
    "irsa": ("Toni and Frossard", {"irsa": "Figs. 2 to 4"}),
}


@click.command()
@click.argument("paper", type=click.Choice(list(PAPERS)), required=False)
@click.option(
    "--out",
    "folder",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="figures",
    show_default=True,
    help="Folder for the pictures, and their curves and runs as CSV.",
)
@click.option("--quick", is_flag=True, help="Fewer and shorter runs: a check, not a result.")
@output.seed_option
@output.json_option
def reproduce(paper: str | None, folder: Path, quick: bool, seed: int, as_json: bool) -> None:
    """Draw the two papers' figures afresh, and print their numbers beside ours."""
    folder.mkdir(parents=True, exist_ok=True)
    results = {}
    for name in [paper] if paper else PAPERS:
        authors, parts = PAPERS[name]
        findings = []
        for module, figures in parts.items():
            with output.progress(f"{authors}, {figures}", None):
                part = import_module(f"modemtune_host.reproduce.{module}")
                findings += part.reproduce(folder, quick, seed)
        pictures = [str(path) for path in sorted(folder.glob(f"{name}-fig*.png"))]
        tables = [str(path) for path in sorted(folder.glob(f"{name}-fig*.csv"))]
        results[name] = {
            "findings": list(map(asdict, findings)),
            "pictures": pictures,
            "tables": tables,
        }
        if not as_json:
            header = ["Figure", "Quantity", "Paper", "Ours", "Note"]
            output.print_table(header, map(astuple, findings), authors)
    if as_json:
        output.print_json(results)
    else:
        click.echo(f"The pictures, and their numbers as CSV, are in {folder}.")
