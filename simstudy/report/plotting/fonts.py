"""Installed fonts for the scripts that Matplotlib's own font lacks, such as Chinese."""

import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from matplotlib import font_manager, get_data_path
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_OWN = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


class Font(NamedTuple):
    family: str
    file: str
    face: int = 0

    @property
    def is_truetype(self) -> bool:
        profile = FT2Font(self.file, face_index=self.face).get_sfnt_table("maxp")
        return profile is not None and profile["version"][0] == 1

    def having(self, characters: set[str]) -> set[str]:
        try:
            font = FT2Font(self.file, face_index=self.face)
        except OSError, RuntimeError:
            return set()
        return {c for c in characters if font.scalable and font.get_char_index(ord(c))}


@cache
def installed() -> list[Font]:
    """The regular faces, sans serif first, in an order that depends only on what is installed."""
    manager, files = font_manager.fontManager, set(font_manager.findSystemFonts())
    # Matplotlib lists the fonts once, and would miss one installed since on our own advice.
    for file in sorted(files - {entry.fname for entry in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(file)
    fonts = {
        Font(entry.name, entry.fname, entry.index)
        for entry in manager.ttflist
        if entry.fname in files and entry.style == "normal" and entry.weight in (400, 500)
        # These have every character, as a box.
        if "lastresort" not in entry.name.lower().replace(" ", "")
    }
    return sorted(fonts, key=lambda font: ("Sans" not in font.family, font))


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[list[Font], set[str]]:
    """Few fonts that have the characters between them, and the characters that none has."""
    left = set(characters) - Font("DejaVu Sans", str(_OWN)).having(set(characters))
    offers, chosen = {font: font.having(left) for font in (installed() if left else ())}, []
    while any(offer & left for offer in offers.values()):
        chosen.append(max(offers, key=lambda font: len(offers[font] & left)))
        left -= offers[chosen[-1]]
    return chosen, left


class Lettering(NamedTuple):
    lacking: str
    """The characters that no installed font has."""
    is_truetype: bool
    """Whether every font used is; a PDF must embed the others in another way."""


def choose_fonts(figure: Figure) -> Lettering:
    """Let the figure's text fall back on installed fonts where it needs them."""
    texts = figure.findobj(Text)
    used = {c for text in texts for c in text.get_text() if not c.isascii()}
    # Joiners and marks of direction take no glyph.
    fonts, lacking = _fonts_for(frozenset(c for c in used if unicodedata.category(c) != "Cf"))
    for text in texts if fonts else ():
        text.set_fontfamily(["sans-serif", *(font.family for font in fonts)])
    return Lettering("".join(sorted(lacking)), all(font.is_truetype for font in fonts))
