"""Text as LaTeX that compiles under pdfLaTeX without any package."""

import unicodedata
from functools import cache

_TEXT = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "—": "---",
    "\N{HYPHEN}": "-",
    "\N{NO-BREAK SPACE}": "~",
    "\N{SOFT HYPHEN}": r"\-",
    "\N{ZERO WIDTH SPACE}": "",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "…": r"\dots{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "\N{MODIFIER LETTER APOSTROPHE}": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "„": ",,",
    "«": r"$\ll$",
    "»": r"$\gg$",
}
# LaTeX's own UTF-8 decoder has these in the default font encodings.
_NATIVE = "ßæÆøØłŁœŒı¡¿§¶©®™°£€¥¢‰•·½¼¾"
_MATH_COMMANDS = (
    "×times ÷div ±pm ∓mp ≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ≃simeq ≪ll ≫gg ∝propto ∞infty √surd "
    "∑sum ∏prod ∫int ∂partial ∇nabla ∈in ∉notin ⊂subset ⊆subseteq ∩cap ∪cup ∅emptyset ∧wedge ∨vee "
    "¬neg ⊥perp ⋅cdot ∗ast ∘circ →rightarrow ←leftarrow ↔leftrightarrow ↑uparrow ↓downarrow "
    "⇒Rightarrow ⟨langle ⟩rangle ‖Vert ℓell ∆Delta ϵepsilon ϕphi ϑvartheta "
    "αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho ςvarsigma σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi "
    "ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_MATH = {entry[0]: f"\\{entry[1:]}" for entry in _MATH_COMMANDS.split()} | {
    "\N{MINUS SIGN}": "-",
    "\N{PRIME}": "'",
    "\N{GREEK SMALL LETTER OMICRON}": "o",
}
_GREEK_AS_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
    "\N{COMBINING COMMA BELOW}": "textcommabelow",
}
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}


@cache
def _escape_character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if " " <= character <= "~" or character in _NATIVE:
        return character
    if character.isspace():
        return " "
    if character in _MATH:
        return f"${_MATH[character]}$"
    if character in _GREEK_AS_LATIN:
        return _GREEK_AS_LATIN[character]
    tag, *codes = unicodedata.decomposition(character).split() or [""]
    if tag.startswith("<"):
        text = escape_latex("".join(chr(int(code, 16)) for code in codes))
        return f"\\{_SCRIPTS[tag]}{{{text}}}" if tag in _SCRIPTS else text
    base, *accents = list(unicodedata.normalize("NFD", character))
    if accents and all(accent in _ACCENTS for accent in accents):
        if base.isascii() and ord(character) < 0x180:
            return character
        return _add_accents(_escape_character(base), accents)
    return f"{{[}}U+{ord(character):04X}{{]}}"  # pdfLaTeX stops at a character that it lacks.


def _add_accents(text: str, accents: list[str]) -> str:
    for accent in accents:
        text = f"\\{_ACCENTS[accent]}{{{text}}}"
    return text


def escape_latex(text: str) -> str:
    """Return `text` as LaTeX. A character that the standard fonts lack appears as [U+XXXX]."""
    parts: list[str] = []
    for character in unicodedata.normalize("NFC", text):
        if character in _ACCENTS and parts:
            parts[-1] = _add_accents(parts[-1], [character])
        else:
            parts.append(_escape_character(character))
    return "".join(parts)
