"""Writing the summaries, the report, and its tables and figures as files for a paper."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from simstudy.core.errors import StudyError
from simstudy.core.files import write_atomically
from simstudy.core.wording import counted, listed
from simstudy.inference.problems import replay_command, who
from simstudy.inference.summaries import Summaries
from simstudy.report import formats, prose
from simstudy.report.findings import findings, subjects
from simstudy.report.formats import Table
from simstudy.report.methods_paragraph import methods_paragraph
from simstudy.report.page.explorer import explorer
from simstudy.report.page.render import (
    Block,
    Caution,
    Closed,
    Command,
    Folded,
    Image,
    write_page,
)
from simstudy.report.page.repeats import repeating_figures, without_repeats
from simstudy.report.page.table_layout import MOST_ROWS
from simstudy.report.tables import Tables, usual_tables
from simstudy.runner.errands import Begin, at_once
from simstudy.runner.examples import load_examples
from simstudy.runner.winners import load_winners

WRITTEN = ".written"
MOST_FAILURES = 20
MORE_TABLES = ", for every score. `simstudy table` and `simstudy plot` make others."
SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}


def _replace_files(folder: Path, files: dict[str, bytes | str]) -> None:
    """Write the files, and remove those of ours that are out of date, but none of the user's."""
    listing = folder / WRITTEN
    earlier = listing.read_text("utf-8", "replace").split() if listing.is_file() else []
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name in earlier and path.name not in files:
            path.unlink()
    write_atomically(listing, "".join(f"{name}\n" for name in sorted(files)))


def write_summaries(folder: Path, summaries: Summaries) -> None:
    files = {f"{name}.csv": formats.as_csv(summaries.public(name)) for name in summaries.frames}
    _replace_files(folder / "summary", dict(files))


def _problems(folder: Path, summaries: Summaries) -> Iterator[Block]:
    rows = summaries.get("problems").to_dict("records")
    failures = [row for row in rows if row["status"] == "failed"]
    yield prose.failure_count(summaries)
    yield prose.commonest_messages(summaries, MOST_FAILURES)
    for row in failures[:MOST_FAILURES]:
        yield f"The first failure of {who(row)}: {row['first_message']}"
        yield Command(replay_command(folder, summaries.design.manifest, row))
    if others := failures[MOST_FAILURES:]:
        yield f"summary/problems.csv lists the other {len(others)} kinds."
    if refusals := [row for row in rows if row["status"] != "failed"][:MOST_ROWS]:
        lines = [f"{who(r)}, {counted(r['count'], 'time')}: {r['first_message']}" for r in refusals]
        yield Folded("Not applicable", lines)


def _contrasts(folder: Path, summaries: Summaries, images: Mapping[str, Image]) -> Iterator[Block]:
    from simstudy.report.questions.region_figures import contrast_name

    design = summaries.design
    for contrast in summaries.contrasts:
        data, perturbation, method, _, replicate = contrast.loser
        case = {
            "first_data": design.names("data")[data],
            "first_perturbation": design.names("perturbations")[perturbation],
            "first_replicate": replicate,
            "method": design.names("methods")[method],
        }
        yield images.get(contrast_name(contrast))
        yield Command(replay_command(folder, design.manifest, case))
    failing = {contrast.loser.method for contrast in summaries.contrasts}
    others = [name for place, name in enumerate(design.names("methods")) if place not in failing]
    if others and "winner_map" in summaries.frames:
        yield f"No partition of {listed(others, last='or')} is far behind another method's."


def _asked_for(
    summaries: Summaries, tables: Mapping[str, Table], images: Mapping[str, Block]
) -> tuple[list[Block], list[Block]]:
    """Of the study's own tables and figures, those that answer its question, and the others."""
    answers = summaries.design.manifest.report.answers
    others = [name for name in {**images, **tables} if name not in answers]

    def blocks(names: Sequence[str]) -> list[Block]:
        return [block for name in names for block in (images.get(name), tables.get(name))]

    return blocks(answers), blocks(others)


# The report's figures, those that the study lists, and the PDF files of both.
Images = tuple[dict[str, Image], dict[str, Block], dict[str, bytes]]


def _begin_images(
    folder: Path, maker: Tables, begin: Begin, plot_rows: bool = True
) -> Callable[[], Images]:
    from simstudy.report.figures.requested import requested_figure
    from simstudy.report.figures.summaries import Figures
    from simstudy.report.plotting.drawing import Drawing, rendering

    summaries, manifest, pdfs = maker.summaries, maker.design.manifest, {}

    def begun(drawing: Drawing) -> Callable[[], Image]:
        files = rendering(drawing, ("svg", "pdf"), begin)

        def image() -> Image:
            svg, pdfs[f"{drawing.name}.pdf"] = files()
            return Image(drawing.caption, svg)

        return image

    winners = load_winners(folder, manifest, summaries.winners) if plot_rows else {}
    examples = load_examples(folder) if plot_rows else None
    drawings = Figures(maker, examples or [], winners).all()
    usual = {name: begun(drawing) for name, drawing in drawings.items()}
    own: dict[str, Callable[[], Block]] = {}
    for name, request in manifest.report.figures.items():
        try:
            if part := summaries.slices.get(("figures", name)):
                own[name] = begun(requested_figure(name, maker.design, request, part))
        except StudyError as error:
            own[name] = partial(Caution, f"report.figures.{name} could not be made: {error}")
    return lambda: ({n: f() for n, f in usual.items()}, {n: f() for n, f in own.items()}, pdfs)


def begin_report(folder: Path, summaries: Summaries, begin: Begin) -> Callable[[], None]:
    """Set its figures going. Calling the result writes it; later calls end as that one did."""
    maker, outcome = Tables(summaries), Future[None]()
    images = _begin_images(folder, maker, begin)

    def finish() -> None:
        if not outcome.done():
            try:
                _finish_report(folder, maker, images, folder)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)
        outcome.result()

    return finish


def write_report(folder: Path, summaries: Summaries) -> None:
    begin_report(folder, summaries, at_once)()


def write_report_without_rows(
    results_directory: Path, summaries: Summaries, output_directory: Path
) -> None:
    """Write the report to `output_directory`, without the figures that show rows of the data."""
    tables = Tables(summaries)
    images = _begin_images(results_directory, tables, at_once, plot_rows=False)
    _finish_report(results_directory, tables, images, output_directory)


def _finish_report(
    folder: Path, maker: Tables, finished_images: Callable[[], Images], output_directory: Path
) -> None:
    summaries, design = maker.summaries, maker.design
    manifest, tables, own_tables = design.manifest, usual_tables(summaries), maker.requested()
    methods = methods_paragraph(summaries)
    files: dict[str, bytes | str] = {"methods.txt": methods + "\n"}
    for name, whole in (tables | own_tables).items():
        files |= {f"{name}.{SUFFIXES[form]}": text(whole) for form, text in formats.FORMATS.items()}
    images, own_images, pdfs = finished_images()
    _replace_files(output_directory / "paper", files | pdfs)

    def closed(*starts: str) -> list[Block]:
        return [Closed(tables[name]) for one in starts for name in tables if name.startswith(one)]

    answers, others = _asked_for(summaries, own_tables, own_images)
    repeats = repeating_figures(summaries, list(images))
    table, figure = tables.get, {n: image for n, image in images.items() if n not in repeats}.get
    of_subject: dict[str, dict[str, list[Block]]] = {
        "methods": {
            "Which method is better" if design.variants["methods"][1:] else "How the method does": [
                *(figure("leaderboard"), table("leaderboard"), figure("critical_difference")),
                *closed("scores", "differences"),
            ],
            "File by file": [
                table("by_file"),
                *(image for name, image in images.items() if name.startswith("winners_")),
            ],
            "Where": [
                *(figure("conditions"), table("worst_conditions")),
                *(table("by_perturbation"), figure("factors"), *closed("leaderboard_by_")),
                *(table("effects"), figure("by_k"), *closed("by_cut", "oracle")),
            ],
        },
        "criteria": {
            "Choosing the number of clusters": [
                *(figure("criteria_leaderboard"), table("criteria_leaderboard")),
                *(figure("choice_errors"), table("false_discoveries"), table("chosen_k")),
                *closed("choice_errors", "edge_choices", "criteria_by_", "criteria_differences"),
            ]
        },
        "tests": {"Tests for modes": closed("rejections") if answers else [table("rejections")]},
    }
    question = manifest.report.question
    sections: dict[str, list[Block]] = {
        "": [manifest.description],
        "The question" if question else "The answer": [question, *answers],
        "Findings": [findings(summaries), *map(Caution, prose.cautions(summaries))],
        "Where the target is reached": [
            table("solutions"),
            *(image for name, image in images.items() if name.startswith("solutions")),
            *closed("solution_curves"),
        ],
        "Where each method wins and fails": [
            *(figure("winner_map"), table("region_differences"), table("regions")),
            *(figure("effect_curves"), *closed("effect_curves")),
        ],
        "A data set on which each fails": list(_contrasts(folder, summaries, images)),
        "The study's own tables and figures": others,
        **without_repeats(
            {
                key: own
                for subject in subjects(summaries)
                for key, own in of_subject[subject].items()
            }
        ),
        "Look up any result": [*explorer(design, summaries.tallies, subjects(summaries))],
        "What the data look like": [figure("examples")],
        "Failures and warnings": list(_problems(folder, summaries)),
        "Methods": [
            methods,
            *closed("timings"),
            "The folder paper/ has each figure as PDF and each table as CSV, Markdown and LaTeX. "
            "The folder summary/ has the numbers in full"
            + ("." if manifest.target else MORE_TABLES),
        ],
    }
    write_page(output_directory, manifest.name, prose.size(manifest), sections, "paper")
