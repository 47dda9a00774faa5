"""The report's explorer in Chromium, against `summarize` for the command that it prints."""

import os
import shlex
import shutil
import subprocess
from argparse import ArgumentParser
from collections import Counter
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from support import PLUGIN, SIMSTUDY, browser_page, rng, run, write_suite

import simstudy
from simstudy.core.errors import StudyError
from simstudy.inference import tallies
from simstudy.report.cells import NOTHING, estimate
from simstudy.study.model import show

HOSTILE = ["</script><script>alert(1)</script>", 'it\'s "$HOME" `id`', "-群, é=1", "<!--<script>"]
CLUSTERS = {"milligan": {"n": 30, "vary": {"clusters": [1, 2, 3]}}}
STUDIES = {
    "methods": {
        "data": CLUSTERS | {"wide": {"use": "milligan", "n": 30, "vary": {"dimensions": [3, 6]}}},
        "perturbations": {
            "none": None,
            "metric": {"name": "pearson"},
            "unreliable": None,
            "outliers": {"vary": {"fraction": [0.1, 0.3]}},
        },
        "methods": {
            "ward": None,
            "k_means": {"vary": {"starts": [1, 2]}},
            "picky": {"vary": {"politely": [False, True]}},
            "broken": None,
        },
        "scores": ["variation_of_information", "adjusted_rand"],
        "report": {"names": {"ward": "Ward", "clusters": "groups"}},
    },
    "criteria": {
        "data": CLUSTERS,
        "perturbations": {"none": None, "metric": {"name": "pearson"}},
        "methods": {"ward": None, "picky": {"vary": {"politely": [False, True]}}},
        "criteria": {"silhouette": None, "bic": None, "gap": {"vary": {"references": [2, 3]}}},
        "scores": ["adjusted_rand"],
    },
    "tests": {
        "data": {"milligan": CLUSTERS["milligan"] | {"dimensions": 1}},
        "perturbations": ["none", "unreliable"],
        "tests": {"dip": None, "silverman": {"vary": {"modes": [1, 2]}}},
    },
    "files": {
        "perturbations": ["none", "outliers"],
        "methods": ["ward", "k_means"],
        "criteria": ["silhouette"],
        "scores": ["adjusted_rand", "silhouette"],
    },
    "hostile": {
        "data": {label: {"use": "milligan", "n": 20 + i} for i, label in enumerate(HOSTILE[:2])},
        "perturbations": {HOSTILE[2]: {"use": "outliers"}, "__proto__": {"use": "none"}},
        "methods": dict(
            zip(HOSTILE, ({"use": u} for u in ("ward", "single", "average", "median")))
        ),
        "scores": {HOSTILE[2]: {"use": "rand"}, "time": {"use": "adjusted_rand"}},
    },
}
# Sets the menus at once, and reads all that is then shown.
SHOWN = """(root, choices) => {
    const menus = [...root.querySelectorAll('select')];
    for (const [i, choice] of choices.entries()) {
        const open = [...menus[i].options].filter(option => !option.disabled);
        menus[i].value = open[Math.floor(choice * open.length)].value;
        if (i === 0 || i === choices.length - 1) root.dispatchEvent(new Event('change'));
    }
    const text = selector => root.querySelector(selector).textContent;
    const [head, ...rows] = root.querySelector('table').rows;
    const cells = rows.flatMap(row => [...row.querySelectorAll('data')].map(data => {
        const cell = data.parentElement;
        return {
            row: row.cells[0].textContent, column: head.cells[cell.cellIndex].textContent,
            mean: Number(data.value), text: data.textContent, facts: cell.lastChild.textContent,
            marked: cell.textContent.includes('†'),
        };
    }));
    const reason = root.querySelector('.result').hidden ? text('[role=status]') : '';
    return {cells, reason, command: text('.command'), warning: text('.uneven')};
}"""


def study(name):
    return {"name": name, "seed": 3, "replicates": 5, "k": {"min": 1, "max": 4}, **STUDIES[name]}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    made = {}

    def of(name):
        if name not in made:
            given, folder = study(name), tmp_path_factory.mktemp(name)
            if name == "files":
                write_suite(folder / "suite", 3)
                given["data"] = {"collection": {"path": str(folder / "suite")}}
            made[name] = run(given, folder / "out", plugins=[PLUGIN], report=True)
        return made[name]

    return of


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page


@pytest.fixture
def opened(browser, results):
    faults = []

    def note(fault):
        faults.append(fault)

    def at(name, width=1280):
        browser.set_viewport_size({"width": width, "height": 700})
        browser.goto((results(name).folder / "report.html").as_uri())
        return browser.locator(".explorer")

    for event in ("pageerror", "console", "dialog"):
        browser.on(event, note)
    yield at
    for event in ("pageerror", "console", "dialog"):
        browser.remove_listener(event, note)
    assert faults == []


def choose(explorer, **choices):
    for label, choice in choices.items():
        explorer.get_by_role("combobox", name=label, exact=True).select_option(label=choice)
    return explorer.evaluate(SHOWN, [])


def summarized(results, command):
    """By the names of the row and the column, as the explorer should give them."""
    parser = ArgumentParser()
    for option in ("value", "rows", "columns", "where"):
        parser.add_argument(f"--{option}", action="append", default=[])
    given = parser.parse_args(shlex.split(command)[3:])
    where = dict(text.split("=", 1) for text in given.where)
    frame = results.summarize(given.rows + given.columns, ",".join(given.value), where)
    words = results.summaries.design.vocabulary
    query = words.query(given.rows + given.columns, (), {})

    def name(row, side):
        axes = [words.axes[own] for word in side for own in query.names[word]]
        is_alone = side is given.rows and len(axes) == 1
        parts = [
            f"{words.heading(axis)}\xa0=\xa0" * (not is_alone and is_factor(axis)) + show(level)
            for axis in axes
            if not pd.isna(level := row[axis.name])
        ]
        return ", ".join(parts) or NOTHING * bool(side)

    if given.value == ["seconds"] or (
        given.value == ["time"] and "time" not in words.axes["score"].levels
    ):
        frame[["mean", "mcse"]] *= 1000
    rows = frame[frame["n"] > 0].to_dict("records")
    return {(name(row, given.rows), name(row, given.columns)): row for row in rows}, given


def is_factor(axis):
    return bool(axis.factor) or axis.name == "true_k"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "to_be_met"),
    [
        ("methods", {"equal", "with error", "failed", "marked", "differs", "one cluster"}),
        ("criteria", {"equal", "with error", "failed", "marked", "differs", "one cluster"}),
        ("tests", {"equal", "with error", "failed", "size", "power", "refused"}),
        ("files", {"equal", "with error"}),
        ("hostile", {"equal", "with error"}),
    ],
)
def test_every_number_is_that_of_summarize_or_is_marked(opened, results, name, to_be_met):
    explorer, random, met = opened(name), rng(), Counter()
    filters = explorer.locator(".filters select").count()
    values = explorer.locator("[name=value] option").count()
    for value, _ in product(range(values), range(80 // values)):
        chosen = random.random(filters) * (random.random(filters) < 0.35)
        shown = explorer.evaluate(SHOWN, [(value + 0.5) / values, *random.random(2), *chosen])
        if shown["reason"]:
            met["refused"] += "size with its power" in shown["reason"]
            continue
        expected, given = summarized(results(name), shown["command"])
        for cell in shown["cells"]:
            key = cell["row"] * bool(given.rows), cell["column"] * bool(given.columns)
            row = expected.pop(key, None)
            is_equal = row is not None and cell["mean"] == pytest.approx(row["mean"], abs=1e-7)
            if cell["marked"]:
                assert "Do not compare" in shown["warning"]
                met.update(["marked", *["differs"] * (not is_equal)])
                continue
            assert is_equal, (shown["command"], cell, row)
            count, *facts = cell["facts"].split(", ")
            assert count == f"n = {row['n']}"
            assert (f"{row['failed']} failed" in facts) == (row["failed"] > 0)
            assert bool({"as 0", "as 1", "omitted"} & set(facts)) == (row["failed"] > 0)
            # A mean that lies halfway may be rounded either way, by the order of its terms.
            near = [row | {"mean": row["mean"] + d, "tied_with_best": False} for d in (-1e-9, 1e-9)]
            if row["n"] == 1:
                assert cell["text"].endswith(f"({NOTHING})") or "(" not in cell["text"]
            elif "(" in cell["text"] and not 0 < row["mcse"] < 1e-12:
                assert cell["text"] in [estimate(own) for own in near], (shown["command"], row)
            else:
                assert float(cell["text"].split()[0]) == pytest.approx(row["mean"], abs=0.0005001)
            met.update(["equal", *facts, *["failed"] * (row["failed"] > 0)])
            met["with error"] += "(" in cell["text"]
        assert not expected, shown["command"]
    assert to_be_met <= set(+met)
    assert met["equal"] > met["marked"]


@pytest.mark.slow
def test_means_are_marked_while_an_added_method_is_behind(browser, small):
    out = Path("out").absolute()
    run(small, out)
    earlier = set(out.glob("shards/*"))
    small["methods"]["single"] = None
    run(small, out)
    max(set(out.glob("shards/*")) - earlier).unlink()
    shutil.rmtree(out / "tables")
    simstudy.rebuild_report(out, mlflow=False)
    browser.goto((out / "report.html").as_uri())
    shown = choose(browser.locator(".explorer"), Value="adjusted_rand", method="ward")
    assert {cell["marked"] for cell in shown["cells"]} == {True}
    assert "only some of the methods" in shown["warning"]


@pytest.mark.slow
def test_omitted_entries_are_named_as_the_command_names_them(opened, results):
    explorer = opened("methods")
    choose(explorer, Value="adjusted_rand", Rows="dimensions", Columns="starts")
    caption = results("methods").table(rows="dimensions", columns="starts", format="latex")
    notes = explorer.locator(".notes").text_content()
    assert "Left out for not varying dimensions: milligan." in notes
    assert "Left out for not varying dimensions: milligan." in caption
    assert "Left out for not varying starts: Ward, picky, broken." in notes
    choose(explorer, Rows="method", Columns="(none)")
    notes = explorer.locator(".notes").text_content()
    assert "never share a mean with other data: milligan (groups=1)." in notes
    assert "A failure counts as 0." in notes
    failed_count = (results("methods").problems["component"] == "unreliable").sum()
    null_count = len(
        results("methods").problems.query("component == 'unreliable' and clusters == 1")
    )
    assert f"perturbation failed: {failed_count - null_count} data sets." in notes


@pytest.mark.slow
def test_size_and_power_are_refused_as_the_command_refuses_them(opened, results):
    shown = choose(opened("tests"), Rows="perturbation")
    assert "size with its power" in shown["reason"]
    with pytest.raises(StudyError, match="size with its power"):
        results("tests").summarize(["perturbation", "test"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("methods", "--value=variation_of_information --rows=condition --columns=method"),
        ("criteria", "--value=hit_rate --rows=condition --columns=criterion --where=method=ward"),
        ("tests", "--value=rejection_rate --where=alpha=0.05 --rows=condition --columns=test"),
    ],
)
def test_it_opens_on_each_condition_of_the_main_subject(opened, name, options):
    shown = choose(opened(name))
    assert shown["command"] == f"simstudy table . {options}"
    assert shown["cells"] and not shown["warning"]


@pytest.mark.slow
def test_hostile_labels_are_text_and_the_command_survives_a_shell(opened, results):
    explorer = opened("hostile")
    assert explorer.locator("th button").all_text_contents() == HOSTILE
    shown = choose(explorer, data=HOSTILE[1], perturbation=HOSTILE[2], method=HOSTILE[0])
    line = shown["command"].replace("simstudy", shlex.join(SIMSTUDY), 1) + " --format=csv"
    folder, environment = results("hostile").folder, os.environ | {"PYTHONUTF8": "1"}
    printed = subprocess.check_output(line, shell=True, cwd=folder, env=environment).decode()
    (cell,), (_, row) = shown["cells"], printed.splitlines()
    assert row.endswith(cell["text"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "best"), [("variation_of_information", min), ("adjusted_rand", max)]
)
def test_the_best_mean_is_the_darkest(opened, value, best):
    explorer = opened("methods")
    choose(explorer, Value=value, Rows="method", Columns="(none)", perturbation="none")
    for cell in explorer.locator("td", has_text="omitted").all():
        assert cell.evaluate("cell => cell.style.backgroundColor") == ""
    shades = (
        explorer.locator("td", has_not_text="omitted")
        .locator("data")
        .evaluate_all(
            "all => all.map(d => [Number(d.value), d.parentElement.style.backgroundColor])"
        )
    )
    assert best(shades)[1] == "rgba(0, 114, 200, 0.5)" != sorted(shades)[-(best is min)][1]


@pytest.mark.slow
def test_the_keyboard_chooses_and_sorts_on_a_phone(opened, browser):
    explorer = opened("methods", 390)
    explorer.get_by_role("combobox", name="Value").focus()
    browser.keyboard.press("ArrowDown")
    assert explorer.get_by_role("status").inner_text() == "adjusted_rand by condition and method"
    for _ in range(explorer.locator("select:visible").count() + 1):
        browser.keyboard.press("Tab")
    for is_reversed in (False, True):
        browser.keyboard.press("Enter")
        means = [cell["mean"] for cell in choose(explorer)["cells"] if cell["column"] == "Ward"]
        assert means == sorted(means, reverse=is_reversed) and len(set(means)) > 5
    assert browser.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_without_scripts_and_on_paper_there_is_only_a_note(opened, browser):
    explorer, note = opened("methods"), "with scripts allowed"
    assert explorer.is_visible() and not browser.get_by_text(note).is_visible()
    plain = browser.context.browser.new_page(java_script_enabled=False)
    plain.goto(browser.url)
    browser.emulate_media(media="print")
    seen = [
        (page.locator(".explorer").is_visible(), page.get_by_text(note).is_visible())
        for page in (plain, browser)
    ]
    browser.emulate_media(media="null")
    plain.close()
    assert seen == [(False, True)] * 2


@pytest.mark.slow
def test_the_page_allows_no_other_script(browser, results):
    page = (results("tests").folder / "report.html").read_text("utf-8")
    Path("changed.html").write_text(page.replace('"use strict";', '"use strict"; '), "utf-8")
    browser.goto(Path("changed.html").absolute().as_uri())
    assert browser.locator(".explorer").is_hidden() and browser.locator(".explorer").count() == 1


@pytest.mark.slow
def test_two_runs_without_times_give_the_same_page(tmp_path, monkeypatch):
    pages = set()
    for place in (tmp_path / "first", tmp_path / "second"):
        place.mkdir()
        monkeypatch.chdir(place)
        run(study("tests"), Path("out"), plugins=[PLUGIN], report=True)
        pages.add(Path("out/report.html").read_bytes())
    assert len(pages) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("room", "kept"), [(12, ["rejection rate at the 5% level"]), (11, [])])
def test_values_that_do_not_fit_are_left_out_and_named(browser, monkeypatch, room, kept):
    monkeypatch.setattr(tallies, "MOST_CELLS", room)
    two = study("tests") | {"tests": {"silverman": {"vary": {"modes": [1, 2]}}}, "replicates": 1}
    folder = run(two, Path("out"), plugins=[PLUGIN], report=True).folder
    browser.goto((folder / "report.html").absolute().as_uri())
    assert browser.locator("[name=value] option").all_text_contents() == kept
    note = browser.get_by_text("This page has no room").inner_text()
    assert "the 1% level" in note and ("the 5% level" in note) == (not kept)


def test_tallies_are_the_summaries_of_single_conditions(small):
    results = run(small, Path("out"))
    kept = {tally.value.kind: tally for tally in results.summaries.tallies.kept}
    assert list(kept) == ["score", "hit_rate", "recovery_at_choice", "nearest_rate", "time"]
    for tally in kept.values():
        by = ["condition", *tally.value.competing]
        frame = results.summarize(by, tally.value.word)
        for cells in tally.cells.values():
            assert (cells.total / cells.n).ravel() == pytest.approx(frame["mean"].to_numpy())
            assert cells.mcse.ravel() == pytest.approx(frame["mcse"].to_numpy(), abs=1e-9)
