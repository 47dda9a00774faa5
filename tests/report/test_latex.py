import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from simstudy.report.formats import Table, as_latex
from simstudy.report.latex import escape_latex


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ward\u2019s", r"Ward\textquoteright{}s"),
        ("1 ± 2 µm²", r"1 $\pm$ 2 $\mu$m\textsuperscript{2}"),
        ("\u03b1 ≥ x₁", r"$\alpha$ $\geq$ x\textsubscript{1}"),
        ("Cramér, Crame\u0301r", "Cramér, Cramér"),
        ("x\u0304", r"\={x}"),
        ("群", "{[}U+7FA4{]}"),
    ],
)
def test_characters_become_latex(text, expected):
    assert escape_latex(text) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_character_compiles():
    characters = [
        *map(chr, range(0x3400)),
        *map(chr, range(0xFB00, 0xFB07)),
        "β\u0302",
        "\U0001d465",
    ]
    rows = ["".join(characters[start : start + 8]) for start in range(0, len(characters), 8)]
    rows = [row for row in rows if escape_latex(row).count("U+") < 8]
    tables = [
        as_latex(
            Table("name", "Title", "Caption", pd.DataFrame({"text": rows[start : start + 40]}))
        )
        for start in range(0, len(rows), 40)
    ]
    preamble = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n"
    Path("table.tex").write_text(preamble + "\n".join(tables) + "\\end{document}\n", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "table.tex"]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert process.returncode == 0, [line for line in process.stdout.splitlines() if "!" in line]
    assert "Missing character" not in Path("table.log").read_text("utf-8", "replace")
