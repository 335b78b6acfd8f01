"""Options and printing that commands share: results to stdout, progress to stderr."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=1, show_default=True, help="Random seed."
)
policy_option = partial(click.option, "--policy", "policies", multiple=True, metavar="NAME,...")
runs_option = click.option(
    "--runs",
    type=click.IntRange(1, 100_000),
    default=20,
    show_default=True,
    help="Runs of each policy.",
)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class NewFile(click.Path):
    """A file to write, refused before the work starts if its folder is missing.

    It replaces only a file with one of its `suffixes`, so that a slip cannot cost a user a log
    or a scenario. If `strict`, even a new file must have one.
    """

    def __init__(self, *suffixes: str, strict: bool = False) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes, self.strict = suffixes, strict

    def convert(  # type: ignore[override]
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Path:
        super().convert(value, param, ctx)
        path = Path(value)
        if not path.parent.is_dir():
            self.fail(f"the folder {path.parent} does not exist", param, ctx)
        if not path.name:
            self.fail("it needs a file's name", param, ctx)
        if path.suffix.lower() not in self.suffixes:
            endings = " or ".join(self.suffixes)
            if self.strict:
                self.fail(f"its name must end in {endings}", param, ctx)
            if path.is_file():
                self.fail(f"{path} exists, and only a {endings} file is overwritten", param, ctx)
        return path


report_option = click.option(
    "--report",
    type=NewFile(".html", ".htm"),
    metavar="FILE.html",
    help="Write a self-contained page of plots.",
)
plot_option = click.option(
    "--plot",
    type=NewFile(".png", ".svg", ".pdf", strict=True),
    metavar="FILE.png",
    help="Draw the result, as .png, .svg or .pdf.",
)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "") -> None:
    """Print cells as they are: brackets in a user's names are not markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [
        Column(name, justify="right" if i else "left", overflow="fold")
        for i, name in enumerate(header)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    if title:
        click.secho(title, bold=True)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """Show a bar, and yield `advance(steps=1)`. Off a terminal, print the description alone."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        click.echo(f"{description}...", err=True)
        yield lambda steps=1: None
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)
