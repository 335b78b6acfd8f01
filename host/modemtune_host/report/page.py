"""One HTML file that needs nothing else: no script, no font, no network."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from modemtune import __version__
from modemtune_host.report.style import styled


@dataclass(frozen=True)
class Section:
    """A heading over any of text, a list, a plot and a table. Every string is shown as it is."""

    title: str
    text: str = ""
    figure: Figure | None = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    items: Sequence[str] = ()


def table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text: str = ""
) -> Section:
    return Section(title, text, header=header, rows=list(rows))


def write_page(
    path: Path,
    title: str,
    sections: Iterable[Section],
    summary: str = "",
    facts: Mapping[str, str] | None = None,
) -> None:
    """Write a page. `facts` are a few headline figures by label, shown under the summary."""
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = pages.get_template("page.html").render(
        title=title,
        summary=summary,
        facts=facts or {},
        sections=sections,
        svg=_svg,
        version=__version__,
    )
    # A file's name need not be valid Unicode.
    path.write_text(page, encoding="utf-8", errors="replace")


@styled()
def _svg(figure: Figure) -> Markup:
    drawing = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(drawing, format="svg", metadata=blank)
    text = drawing.getvalue()  # matplotlib has escaped every label
    return Markup(text[text.index("<svg") :])
