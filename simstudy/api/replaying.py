"""One data set and fit of a saved study, rebuilt so that it can be looked at."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simstudy.api.results import Results, saved_study
from simstudy.core.arrays import Ints
from simstudy.core.errors import NotApplicable, RunError, StudyError, Undefined, suggestion
from simstudy.core.files import write_atomically
from simstudy.core.seeding import Seed
from simstudy.core.values.cover import Cover
from simstudy.core.values.dna import as_letters
from simstudy.core.values.fingerprint import match_fingerprints, parse_fingerprints
from simstudy.core.values.fit import Fit, Solution
from simstudy.core.values.partition import Partition
from simstudy.core.values.sample import Sample
from simstudy.reading.frames import as_frame
from simstudy.report.formats import escape_formula, escape_formulas
from simstudy.report.plotting.labels import short
from simstudy.runner import evaluation, seeds
from simstudy.runner.evaluation import scored_ks
from simstudy.runner.examples import (
    against_response,
    drawn_clusters,
    in_block_order,
    in_two_dimensions,
    spaced_rows,
    true_clusters,
)
from simstudy.runner.threads import one_thread
from simstudy.store.budgets import granted
from simstudy.store.manifest import Manifest
from simstudy.study import yaml_text
from simstudy.study.load import PathLike
from simstudy.study.model import Study, Variant
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import Vocabulary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# An earlier replay's files must not pass for this one's.
_FILES = (
    *("data.csv", "data.yaml", "data.fasta", "labels.csv", "plot.png"),
    *("true_tree.nwk", "tree.nwk", "linkage.csv", "rules.txt", "dendrogram.png"),
    *("true_clusters.csv", "clusters.csv", "true_blocks.csv", "blocks.csv", "blocks.png"),
)
_MARK = ".replay"
MOST_RECORDS_DRAWN = 2000  # Their scaling takes cubic time.


def pick(study: Study, section: str, name: str | None) -> Variant:
    variants, noun = study.variants[section], SECTIONS[section].noun
    shown = Vocabulary(study.variants, study.factors, study.ks, study.header.report.names)
    names = {shown.name(section, v): v for v in variants} | {v.name: v for v in variants}
    matches = [names[name]] if name in names else [v for v in variants if name in (None, v.label)]
    if len(matches) > 1:
        raise StudyError(f"say which {noun}, as in --{noun} '{matches[0].name}'.")
    if not matches:
        raise StudyError(f"the study has no {noun} '{name}'. {suggestion(name or '', names)}")
    return matches[0]


def _clear(folder: Path) -> None:
    """Only a folder that is new, empty or an earlier replay's, since its files are replaced."""
    if not (folder / _MARK).exists() and folder.exists() and any(folder.iterdir()):
        raise StudyError(f"{folder} holds other files. Give --out a new folder.")
    write_atomically(folder / _MARK, "")
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)


def _write(path: Path, text: str) -> Path:
    write_atomically(path, text)
    return path


def _write_csv(path: Path, frame: pd.DataFrame, index: bool = False, **options: Any) -> Path:
    return _write(path, escape_formulas(frame).to_csv(index=index, **options))


def _draw(path: Path, draw: Callable[[], Figure]) -> Path:
    from simstudy.report.plotting.drawing import Drawing, rendered

    write_atomically(path, *rendered(Drawing(path.stem, "", draw), "png"))
    return path


def _how_to_read(sample: Sample) -> str:
    """A study's entry for exported records, since CSV cannot say what is a category."""
    data = sample.data
    entry: dict[str, Any] = {"path": "data.csv", "delimiter": ",", "decimal": ".", "header": True}
    entry["columns"] = list(map(escape_formula, data.variables))
    for name, scale in zip(entry["columns"], data.scales):
        if scale.is_category:
            key = "ordered" if scale.kind == "ordered" else "categorical"
            entry.setdefault(key, {})[name] = list(map(escape_formula, scale.levels))
    entry |= {"response": "response"} if data.has_response else {}
    entry |= {} if sample.labels is None else {"labels": "true_cluster"}
    entry |= {"minus_one": "outlier"} if sample.outliers else {}
    entry |= {} if sample.tree is None else {"names": "object", "tree": "true_tree.nwk"}
    return yaml_text.dump({"data": {"file": entry}})


def _export_data(folder: Path, sample: Sample) -> list[Path]:
    """In a form that the `file` generator reads back."""
    data = sample.data
    if data.has_sequences:
        records = zip(data.names, as_letters(data.sequences))
        text = "".join(f">{name}\n{row}\n" for name, row in records)
        return [_write(folder / "data.fasta", text)]
    gap = ""
    if data.has_values:
        frame = as_frame(data).set_axis(list(data.names))
        # A row of empty cells would be skipped.
        levels = {level.casefold() for scale in data.scales for level in scale.levels}
        gap = next((mark for mark in ("NA", "<NA>") if mark.casefold() not in levels), "")
    elif sample.tree is None:
        frame = pd.DataFrame(data.distances, columns=data.names).add_prefix("distance_to_")
    else:
        frame = pd.DataFrame(data.distances, data.names, data.names)
    if data.has_response:
        frame.insert(frame.shape[1], "response", data.response, allow_duplicates=True)
    if sample.labels is not None:
        frame.insert(frame.shape[1], "true_cluster", sample.labels, allow_duplicates=True)
    has_names = sample.tree is not None
    written = [_write_csv(folder / "data.csv", frame, has_names, index_label="object", na_rep=gap)]
    if data.has_values and not data.has_features:
        written.append(_write(folder / "data.yaml", _how_to_read(sample)))
    return written


def _scatter(sample: Sample, found: dict[str, Ints]) -> Figure:
    from simstudy.report.plotting import plots

    views = {"data" if sample.true_k is None else "truth": true_clusters(sample), **found}
    data, axis_labels = sample.data, {}
    if data.has_values and not data.has_features:
        data = data.subset(rows := spaced_rows(data.n, MOST_RECORDS_DRAWN))
        views = {name: None if labels is None else labels[rows] for name, labels in views.items()}
    if data.has_response and data.has_features:
        points, predictor = against_response(data)
        axis_labels = {"xlabel": short(predictor), "ylabel": "response"}
    else:
        points = in_two_dimensions(data)
    figure, panels = plots.panels(len(views), 4, 2)
    for axes, labels in zip(panels, views.values()):
        plots.scatter(axes, points, labels)
        axes.set(**axis_labels)
    plots.set_titles(panels, views)
    return figure


def _plot(folder: Path, sample: Sample, found: dict[str, Ints]) -> Iterator[Path]:
    with suppress(Undefined):  # Sequences that do not overlap have no distance to draw.
        yield _draw(folder / "plot.png", lambda: _scatter(sample, found))


def _memberships(cover: Cover) -> pd.DataFrame:
    objects, clusters = np.nonzero(cover.members)
    return pd.DataFrame({"object": objects, "cluster": clusters})


def _block_numbers(partition: Partition) -> pd.DataFrame:
    assert partition.blocks is not None
    names, clusters = partition.blocks.variables, partition.clusters
    index = pd.MultiIndex.from_product([clusters, names], names=["cluster", "variable"])
    numbers = partition.blocks.cells(clusters, names).ravel()
    return pd.DataFrame({"block": numbers}, index).reset_index()


def _solutions(fit: Fit, ks: Sequence[int]) -> dict[str, Solution]:
    found = {f"k_{k}": fit.solution(k) for k in ks}
    return found | ({"own": fit.own_solution} if fit.has_own else {})


def _export_solutions(folder: Path, found: dict[str, Solution]) -> Iterator[Path]:
    partitions = {name: each for name, each in found.items() if isinstance(each, Partition)}
    if partitions:
        labels = pd.DataFrame({name: each.labels for name, each in partitions.items()})
        yield _write_csv(folder / "labels.csv", labels)
    covers = {name: _memberships(each) for name, each in found.items() if isinstance(each, Cover)}
    blocks = {name: _block_numbers(each) for name, each in partitions.items() if each.blocks}
    for file, frames in (("clusters.csv", covers), ("blocks.csv", blocks)):
        if frames:
            yield _write_csv(
                folder / file, pd.concat(frames, names=["solution"]).droplevel(1), True
            )


def _export_truth(folder: Path, sample: Sample) -> Iterator[Path]:
    """What does not fit in a column of the data."""
    if sample.cover is not None:
        yield _write_csv(folder / "true_clusters.csv", _memberships(sample.cover))
    if sample.blocks is not None:
        numbers = _block_numbers(Partition(sample.data, sample.true_labels, blocks=sample.blocks))
        yield _write_csv(folder / "true_blocks.csv", numbers)


def _plot_blocks(folder: Path, sample: Sample, found: dict[str, Solution]) -> Iterator[Path]:
    from simstudy.report.plotting import plots

    every: dict[str, Sample | Solution] = {"truth": sample, **found}
    views = {
        name: ordered
        for name, of in every.items()
        if not isinstance(of, Cover) and of.blocks and of.labels is not None
        if (ordered := in_block_order(of.data, of.labels, of.blocks))
    }

    def draw() -> Figure:
        figure, panels = plots.panels(len(views), 4, 2)
        for axes, ordered in zip(panels, views.values()):
            plots.block_matrix(axes, *ordered)
        plots.set_titles(panels, views)
        return figure

    if views:
        yield _draw(folder / "blocks.png", draw)


def _export_trees(folder: Path, sample: Sample, fit: Fit | None, title: str) -> Iterator[Path]:
    from simstudy.report.dendrogram import dendrograms, rules_diagram

    names, picture = sample.data.names, folder / "dendrogram.png"
    trees = {} if sample.tree is None else {"truth": sample.tree}
    if fit is None:
        if sample.tree is not None:
            # The leaves must match the rows of data.csv, where names are escaped.
            leaves = names if sample.data.has_sequences else tuple(map(escape_formula, names))
            yield _write(folder / "true_tree.nwk", sample.tree.to_newick(leaves) + "\n")
    elif fit.has_tree:
        trees[title] = fit.tree
        yield _write(folder / "tree.nwk", fit.tree.to_newick(names) + "\n")
        merges = pd.DataFrame(fit.tree.to_linkage(), columns=["first", "second", "height", "size"])
        yield _write_csv(folder / "linkage.csv", merges, float_format="%.17g")
    if fit is not None and fit.has_rules:
        yield _write(folder / "rules.txt", "\n".join(fit.rules.describe()) + "\n")
        yield _draw(picture, lambda: rules_diagram(fit.rules))
    elif trees:
        yield _draw(picture, lambda: dendrograms(trees, names, sample.labels))


def _measures(study: Study, sample: Sample, fit: Fit, ks: list[int], seed: Seed) -> Iterator[str]:
    refusals = []

    def attempt(section: str, position: int, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except NotApplicable as reason:
            refusals.append(f"{study.variants[section][position].name} does not apply: it {reason}")
        return None

    criteria, scores = study.variants["criteria"], study.variants["scores"]
    steps = partial(seeds.measures_rng, seed), attempt
    choosing, scoring = (enumerate([v.component for v in own]) for own in (criteria, scores))
    for i, choice in evaluation.choices(choosing, fit, study.ks, *steps):
        yield f"{criteria[i].name} chooses k = {choice.k}"
    for i, scored in evaluation.scores(scoring, sample, fit, ks, *steps):
        for k, value in zip(scored.ks, scored.values):
            # Of several labelings the best is shown, and without any an internal index at each k.
            is_shown = k == sample.true_k and not sample.other_labels
            is_shown |= not sample.true_k and not getattr(scores[i].component, "needs_truth", True)
            if is_shown or scored.solution != "at_k":
                yield f"{scores[i].name} is {value:.4f}" + f" at k = {k}" * (k > 0)
    yield from refusals


def _warn_if_data_differ(sample: Sample, stored_fingerprints: list[str]) -> None:
    stored = parse_fingerprints(stored_fingerprints)
    current = parse_fingerprints([sample.data.fingerprint()])
    if len(stored) and not match_fingerprints(stored, current).any():
        doubt = ", perhaps only in their last digits" if np.isnan(stored[:, 1]).all() else ""
        warnings.warn(f"these data differ from the stored run's{doubt}.", stacklevel=3)


def replay(folder: PathLike, **options: Any) -> list[str]:
    """Rebuild one data set and fit, with the options of `simstudy replay`; say what happened."""
    return list(replayed(Path(folder), **options))


def replayed(
    folder: Path, *, data: str | None = None, perturbation: str | None = None,
    method: str | None = None, replicate: int = 0, out: PathLike | None = None,
    plugins: Sequence[Any] = (),
) -> Iterator[str]:  # fmt: skip
    """Say what happens, step by step. The data are exported before anything can raise."""
    results = Results(folder, Manifest.read(folder))
    study = saved_study(folder, results.manifest, plugins)
    source, change = pick(study, "data", data), pick(study, "perturbations", perturbation)
    is_named = method is not None or len(study.variants["methods"]) == 1
    fitted = pick(study, "methods", method) if is_named else None
    out = Path(out or folder / "replay")
    count = granted(results.manifest).get((source.id, change.id), results.manifest.replicates)
    if not 0 <= replicate < count:
        raise StudyError(f"--replicate must be from 0 to {count - 1}.")
    if study.ranges:
        ids = results.manifest.ids()
        place = ids["data"].index(source.id), ids["perturbations"].index(change.id)
        point = results.manifest.point(replicate, *place)
        source, change = study.at(point, "data", source), study.at(point, "perturbations", change)
        yield f"Replicate {replicate} is {source.name}, under {change.name}."
    seed = seeds.base_seed(study.header.seed, source, replicate)
    with one_thread():
        sample = seeds.perturb(change, seeds.generate(source, seed), seed)
        with suppress(RunError):
            stored = results.frame("data_sets", data=source.label, replicate=replicate)
            _warn_if_data_differ(sample, stored["fingerprint"].dropna().tolist())
        _clear(out)
        written = [*_export_data(out, sample), *_plot(out, sample, {})]
        written += [*_export_truth(out, sample), *_plot_blocks(out, sample, {})]
        written += _export_trees(out, sample, None, "")
        true_ks = " or ".join(map(str, dict.fromkeys(sample.true_ks)))
        size = f"{sample.data.n} objects, true k {true_ks or 'unknown'}"
        yield f"{size}: {', '.join(map(str, written))}"
        if fitted is None:
            return
        fit = seeds.fit(fitted, sample, seed)
        ks = scored_ks(sample, fit, study.ks)
        found = _solutions(fit, ks)
        wanted = (f"k_{sample.true_k}", "own", f"k_{study.ks[-1]}")
        shown = dict([(name, found[name]) for name in wanted if name in found][:1])
        written = list(_export_solutions(out, found))
        written += _plot(out, sample, {name: drawn_clusters(each) for name, each in shown.items()})
        # A block has one mean only on the scale that any steps gave the variables.
        clustered = _solutions(fit.clustered, ks)
        written += _plot_blocks(out, sample, {name: clustered[name] for name in shown})
        written += _export_trees(out, sample, fit, fitted.name)
        yield f"{fitted.name}: {', '.join(map(str, written))}"
        for k, name, value in list(fit.details(ks)):
            if k is None:
                yield f"{name} is {value:.10g}"
        yield from _measures(study, sample, fit, ks, seed)
