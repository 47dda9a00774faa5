"""Any report as one HTML file that works offline."""

import base64
import hashlib
import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from simstudy.core.files import write_atomically
from simstudy.report.formats import BEST, Table
from simstudy.report.page.table_layout import layout
from simstudy.store.staging import REPORT as REPORT

if TYPE_CHECKING:
    from simstudy.report.plotting.drawing import Drawing

READABLE_PIXELS = 10


class Caution(NamedTuple):
    text: str


class Command(NamedTuple):
    text: str


class Folded(NamedTuple):
    title: str
    items: list[str]


class Closed(NamedTuple):
    """A table that the reader must open."""

    table: Table


class Explorer(NamedTuple):
    content: dict[str, Any]
    script: str

    @property
    def script_hash(self) -> str:
        """By which the page's security policy allows this script and no other."""
        return "sha256-" + base64.b64encode(hashlib.sha256(self.script.encode()).digest()).decode()


class Size(NamedTuple):
    width: int
    readable: int
    """The least width, in pixels like the other, at which the smallest text can be read."""
    ratio: float


class Image(NamedTuple):
    caption: str
    svg: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.svg).decode()

    @property
    def size(self) -> Size:
        box = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', self.svg)
        width, height = map(float, box.groups()) if box else (1, 1)
        fonts = re.findall(rb'<text style="[^"]*?font-size: ([\d.]+)px', self.svg)
        readable = width * READABLE_PIXELS / min(map(float, fonts), default=math.inf)
        return Size(round(width * 96 / 72), math.ceil(readable), round(width / height, 3))


Block = str | list[str] | Caution | Command | Folded | Table | Closed | Image | Explorer | None


def saved_image(folder: Path, drawing: Drawing) -> Image:
    from simstudy.report.plotting.drawing import rendered

    (svg,) = rendered(drawing, "svg")
    write_atomically(folder / "figures" / f"{drawing.name}.svg", svg)
    return Image(drawing.caption, svg)


def as_notebook_html(lines: Iterable[str], table: Table) -> str:
    items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
    return f"<ul>{items}</ul>{table.cells.to_html(index=False)}"


def write_page(
    folder: Path, title: str, subtitle: str, sections: Mapping[str, Sequence[Block]], tables_in: str
) -> None:
    """Empty blocks and sections are left out. `tables_in` is where long tables are whole."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    shown = {
        heading: [(type(block).__name__, block) for block in blocks if block]
        for heading, blocks in sections.items()
        if any(blocks)
    }
    page = pages.get_template("page.html.j2").render(
        title=title, subtitle=subtitle, sections=shown, tables_in=tables_in, best=BEST,
        layout=layout,
    )  # fmt: skip
    write_atomically(folder / REPORT, page.encode(errors="replace"))
