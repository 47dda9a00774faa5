"""Long and non-Latin names in figures."""

import shutil
import subprocess
import warnings
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from support import run

import simstudy
from simstudy.analysis.advice.report import heat_maps
from simstudy.analysis.describing.figures import figures
from simstudy.report.plotting import fonts, plots
from simstudy.report.plotting.drawing import Drawing, rendered

SCRIPTS = ["μήκος", "длина", "花びらの長さ", "الطول", "लंबाई"]


def long(middle):
    return f"a_name_that_is_much_too_long_for_any_{middle}_figure_and_differs_only_in_its_middle"


def drawing(names):
    def draw():
        figure = plots.new_figure(3)
        plots.matrix(figure.subplots(), np.eye(len(names)), names, names, (0, 1))
        return figure

    return Drawing("names", "", draw)


def texts(svg):
    return {text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")}


def assert_legible(figure):
    """Titles, legends and names are whole, within the figure, and unlike their neighbors."""
    with warnings.catch_warnings(action="error"):  # Matplotlib warns if its layout collapses.
        FigureCanvasAgg(figure).draw()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.01
    titles = [axes.title for axes in figure.axes if axes.get_title()]
    for one, other in combinations(titles, 2):
        assert not one.get_window_extent().overlaps(other.get_window_extent())
    groups = [titles, *(legend.texts for legend in figure.legends)]
    for axes in figure.axes:
        groups += [axes.get_xticklabels(), axes.get_yticklabels(), axes.texts]
        for label in (axes.xaxis.label, axes.yaxis.label):
            if label.get_text() and label.get_visible():
                corners = label.get_window_extent().padded(-1).corners()
                assert figure.bbox.count_contains(corners) == 4, label.get_text()
    for group in groups:
        cut = [text.get_text() for text in group if "…" in text.get_text()]
        assert len(set(cut)) == len(cut)
    return sum("…" in text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("methods", [2, 10])
@pytest.mark.slow
def test_a_study_with_long_names_has_legible_figures(methods):
    study = {
        "replicates": 2,
        "k": {"min": 1, "max": 4},
        "data": {"milligan": {"n": 20, "vary": {"clusters": [2, 3]}}},
        "perturbations": {long(j): {"use": "outliers"} for j in "xyz"},
        "methods": {long(j): {"use": "ward"} for j in range(methods)},
        "criteria": {long(j): {"use": "silhouette"} for j in "xy"},
        "scores": {long("score"): {"use": "rand"}},
    }
    results = run(study, Path("out"), report=True)
    names = [path.stem for path in Path("out/paper").glob("*.pdf")]
    assert len(names) >= 7
    assert all(assert_legible(results.plot(name)) for name in names)
    assert assert_legible(results.plot(x="clusters", lines="method", panels="perturbation"))


def test_an_analysis_with_long_names_has_legible_figures():
    rows = np.random.default_rng(0).normal(size=(30, 10)) + 9 * (np.arange(30) % 2)[:, None]
    frame = pd.DataFrame(rows, columns=list(map(long, range(10))))
    frame["id"] = list(map(long, range(30)))
    found = simstudy.analyze(frame, id="id", show_ids=True, k=2, method="ward", max_k=3)
    cut = {name for name, one in figures(found).items() if assert_legible(one.figure())}
    assert cut == {"principal_components", "dendrogram", "profiles"}


def test_advice_with_long_names_has_a_legible_figure():
    methods = list(map(long, range(3)))
    index = pd.MultiIndex.from_product([methods, map(long, "uvwxyz")], names=["m", "criterion"])
    pairs = pd.DataFrame(0.5, index, ["adjusted_rand", "false_discoveries"])
    assert assert_legible(heat_maps(pairs, methods).figure())


def test_the_columns_of_a_heat_map_of_very_many_methods_do_not_overlap():
    figure = drawing([f"method {j}" for j in range(90)]).figure()
    assert_legible(figure)
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert np.diff([box.x0 for box in boxes]).min() >= 8 / 72 * figure.dpi


def test_svg_holds_any_name_as_text_for_the_browser_to_draw():
    names = [*SCRIPTS, "</text><script>", "a\x01b", "\U0010fffd"]
    with warnings.catch_warnings(action="error"):
        (svg,) = rendered(drawing(names), "svg")
    assert texts(svg) >= {*SCRIPTS, "</text><script>", r"a\x01b"}


@pytest.mark.slow
def test_pdf_takes_each_script_from_an_installed_font_and_is_the_same_each_time():
    if not shutil.which("pdffonts") or fonts.choose_fonts(drawing(SCRIPTS).figure()).lacking:
        pytest.skip("needs Poppler, and fonts for Japanese and Devanagari")
    with warnings.catch_warnings(action="error"):
        files = rendered(drawing(SCRIPTS), "svg", "pdf")
        FigureCanvasAgg(drawing(SCRIPTS).figure()).draw()
    assert rendered(drawing(SCRIPTS), "svg", "pdf") == files
    Path("names.pdf").write_bytes(files[1])
    assert b"LastResort" not in subprocess.check_output(["pdffonts", "names.pdf"])
    assert SCRIPTS[2] in subprocess.check_output(["pdftotext", "names.pdf", "-"], encoding="utf-8")


def test_the_user_is_told_of_characters_that_no_font_has():
    with pytest.warns(UserWarning, match=r"names\.pdf has boxes in place of '\\U0010fffd'") as told:
        rendered(drawing(["длина", "a\U0010fffd"]), "svg", "pdf")
    assert len(told) == 1
