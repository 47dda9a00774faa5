"""An ordinary study whose data imitate the user's."""

from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from simstudy.analysis import defaults
from simstudy.analysis.clustering import Clustering
from simstudy.analysis.defaults import MOST_VARIABLES_FOR_MIXTURE
from simstudy.analysis.describing.findings import AGREEING
from simstudy.analysis.describing.panel import panel_methods
from simstudy.analysis.describing.shapes import HOLLOW, of_clustering
from simstudy.analysis.options import label_of
from simstudy.core.arrays import Floats, Ints
from simstudy.core.component import CHOSEN_SETTINGS, Component, as_plain
from simstudy.core.errors import NotApplicable, StudyError, Undefined
from simstudy.core.files import write_atomically
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.models import Centers, Mixture
from simstudy.core.values.partition import Partition
from simstudy.core.wording import option
from simstudy.study import yaml_text

STUDY, ROWS = "study.yaml", "rows.csv"
SMALLEST_CLUSTER = 3
# Clusters have shapes of their own if the nearest centroid places fewer of their rows than this.
COMPACT_SHARE = 0.9
NEIGHBORS_FOR_SHAPES = 16


class Imitations(NamedTuple):
    study: dict[str, Any]
    rows: pd.DataFrame
    """The scaled rows, and each resampled partition of them."""
    k: int
    n: int
    makers: dict[str, list[str]]
    """For each generator of clusters, the methods that made it and that it will favor."""
    nulls: list[str]
    """The generators of data without clusters."""
    missing: float
    """The share of the values that is deleted."""
    left_out: list[str]
    """The methods that leave a cluster too small to imitate."""
    cutting_across: list[str]
    """The methods whose clusters are not imitated because they miss the shapes that were found."""


def _rounded(values: Floats) -> Any:
    return np.vectorize(lambda value: float(f"{value:.12g}"))(values).tolist()


def _normal_entry(partition: Partition, n: int) -> dict[str, Any]:
    mixture = cast(Mixture, partition.model)
    weights, covariances = _rounded(mixture.weights), _rounded(mixture.covariances)
    parts = {"weights": weights, "means": mixture.centers.tolist(), "covariances": covariances}
    return {"use": "normal_mixture", "n": n, **parts}


def _entry(component: Component) -> Any:
    entry = as_plain(component, lambda file: str(file.path), CHOSEN_SETTINGS)
    return entry if len(entry) > 1 or "." in component.use else None


def _method_entry(clustering: Clustering, method: Method) -> Any:
    """With categories, a method that needs dissimilarities is given them by steps of its own."""
    if not clustering.has_categories or clustering.takes_records(method):
        return _entry(method)
    steps = [*[defaults.FILLING] * clustering.has_gaps, defaults.metric(clustering.metric)]
    return {"use": "pipeline", "steps": steps, "method": _entry(method) or method.use}


def _methods(clustering: Clustering, k: int) -> tuple[dict[str, Any], dict[str, Ints]]:
    """The entries of the methods that apply, and their partitions at k."""
    entries, partitions = {}, {}
    for method in panel_methods(clustering).values():
        try:
            if method is clustering.detector and k == clustering.k:
                labels = clustering.labels[clustering.sample]
            else:
                labels = clustering.fit_of(method).cuts([k]).labels[0]
        except NotApplicable, Undefined:
            continue
        label = label_of(method)
        entries[label], partitions[label] = _method_entry(clustering, method), labels
    return entries, partitions


def _too_small(sizes: Floats | Ints, k: int, n: int) -> bool:
    return bool(len(sizes) != k or sizes.min() < max(SMALLEST_CLUSTER, sizes.sum() / n))


def _has_shapes(clustering: Clustering) -> bool:
    if not (clustering.is_detected and clustering.k > 1 and clustering.rests_on_numbers):
        return False
    sample = clustering.sample
    rows, labels = (
        clustering.filled[np.ix_(sample, np.flatnonzero(clustering.numeric))],
        clustering.labels[sample],
    )
    placed = Centers(clustering.model.fitted.centers).predict(rows)
    is_curved = (of_clustering(clustering, sample)["shape"] == HOLLOW).any()
    return bool(is_curved or np.mean(placed == labels) < COMPACT_SHARE)


def _perturbation(clustering: Clustering, missing: float) -> dict[str, Any]:
    """The gaps, and what the analysis does to the data, for each simulated data set."""
    scaling, metric = clustering.options.transforms
    steps: list[dict[str, Any]] = [{"use": "missing", "fraction": missing}] * bool(missing)
    if scaling and clustering.numeric.any():
        steps.append(as_plain(scaling, str))
    if not clustering.has_categories:
        steps += [defaults.FILLING] * bool(missing)
        steps += [as_plain(metric, str)] * (not clustering.data.has_features)
    if len(steps) > 1:
        return {"use": "chain", "steps": steps}
    return steps[0] if steps else {"use": "none"}


def _can_try_own_rule(clustering: Clustering) -> bool:
    """The screen needs features, which a study no longer has under another metric."""
    return clustering.metric == "euclidean" or clustering.rule is not clustering.screen


def _criteria(clustering: Clustering, n: int) -> dict[str, Any]:
    """The analysis's own comes first, where the ranking takes it to be."""
    names: tuple[Any, ...] = defaults.ADVICE_CRITERIA_ON_DISSIMILARITIES
    if clustering.has_categories:
        names = defaults.CRITERIA_WITH_CATEGORIES
    elif clustering.metric == "euclidean":
        names = defaults.ADVICE_CRITERIA
    names = tuple(name for name in names if n >= defaults.FEWEST_OBJECTS.get(name, 0))
    rule = clustering.rule
    own = {label_of(rule): _entry(rule)} if _can_try_own_rule(clustering) else {}
    return own | dict.fromkeys(names) | own


def _source(clustering: Clustering, columns: list[str]) -> dict[str, Any]:
    source: dict[str, Any] = {"use": "file", "path": ROWS, "columns": columns}
    scales = dict(zip(columns, clustering.scales))
    if nominal := [name for name, scale in scales.items() if scale.kind == "nominal"]:
        source["categorical"] = nominal
    # Listed, so that a level which no row has keeps the others in their places.
    if ordered := {name: len(s.levels) for name, s in scales.items() if s.kind == "ordered"}:
        source["ordered"] = {name: [*range(1, count + 1)] for name, count in ordered.items()}
    return source


def _require_modest(k: int, p: int) -> None:
    if p > MOST_VARIABLES_FOR_MIXTURE:
        raise StudyError(
            f"advice is limited to {MOST_VARIABLES_FOR_MIXTURE} variables, and there are {p}. "
            f"Choose some with {option('columns')}."
        )
    if (k + 1) * (p + 2) ** 2 > 0.9 * yaml_text.MOST_VALUES:
        raise StudyError(
            f"{k} clusters of {p} variables do not fit in a study file. Lower {option('k')}."
        )


def plan_study(clustering: Clustering, replicates: int, n: int | None) -> Imitations:
    x, options = clustering.filled[clustering.sample], clustering.options
    _require_modest(2, x.shape[1])
    if not clustering.fit.can_be_cut or options.k == 1:
        raise StudyError(f"advice needs a method that takes a k, and a {option('k')} of 2 or more.")
    k = clustering.k if clustering.k > 1 else clustering.practical_k
    _require_modest(k, x.shape[1])
    n = n or len(x)
    columns = [f"x{j + 1}" for j in range(x.shape[1])]
    # Levels are written as their numbers, from 1.
    rows, source = (
        pd.DataFrame(x + ~clustering.numeric, columns=columns),
        _source(clustering, columns),
    )
    rows = rows.astype(dict.fromkeys(compress(columns, ~clustering.numeric), int))
    data: dict[str, Any] = {}
    makers: dict[str, list[str]] = {}
    left_out, cutting_across = [], []
    has_shapes, found = _has_shapes(clustering), clustering.labels[clustering.sample]

    def is_imitated(name: str, labels: Ints) -> bool:
        if _too_small(np.bincount(labels[labels >= 0]), k, n):
            left_out.append(name)
        elif has_shapes and adjusted_rand_score(found, labels) < AGREEING:
            cutting_across.append(name)
        return name not in left_out + cutting_across

    def normal(given: Any, size: int) -> Partition:
        method = options.build("methods", given)
        return cast(Partition, method.fit(clustering.features, Seed(str(options.seed))).at(size))

    def resampled(name: str, labels: Ints, **more: Any) -> dict[str, Any]:
        rows[name] = labels + 1
        return {"use": "resampled_clusters", "n": n, "source": source | {"labels": name}, **more}

    nulls = {"one_peak": {"use": "unclustered", "n": n, "source": source}}
    if not clustering.has_categories:
        nulls = {"one_normal": _normal_entry(normal(defaults.ONE_NORMAL, 1), n)} | nulls
        if is_imitated("a normal mixture", (fitted := normal(defaults.MIXTURE, k)).labels):
            data["normal_mixture"] = _normal_entry(fitted, n)
            makers["normal_mixture"] = [defaults.MIXTURE]

    methods, partitions = _methods(clustering, k)
    first_with: dict[bytes, str] = {}
    noise = {"neighbors": NEIGHBORS_FOR_SHAPES} if has_shapes else {}
    for name, labels in partitions.items():
        if name == defaults.MIXTURE or not is_imitated(name, labels):
            continue
        if name == defaults.CLASSES and clustering.has_categories and not has_shapes:
            data["latent_classes"] = resampled(name, labels, independent=True)
            makers["latent_classes"] = [name]
            continue
        entry = first_with.setdefault(pd.factorize(labels)[0].tobytes(), f"resampled_{name}")
        makers.setdefault(entry, []).append(name)
        if entry not in data:
            data[entry] = resampled(name, labels, **noise)
    if not data:
        raise StudyError(
            f"at k = {k}, every method leaves a cluster of fewer than {SMALLEST_CLUSTER} rows, "
            f"which cannot be imitated. Check the rows for outliers, or give another {option('k')}."
        )
    criteria = _criteria(clustering, n)
    missing = float(f"{np.isnan(clustering.values[clustering.sample]).mean():.3g}")
    study: dict[str, Any] = {
        "name": "advice",
        "description": "Which method and criterion recover the structure of data like these?",
        "seed": options.seed,
        "replicates": replicates,
        "k": {"min": 1, "max": min(max(clustering.ks[-1], k + 1), n - 1)},
        "methods": methods,
        "criteria": criteria,
        "scores": ["adjusted_rand"],
        "perturbations": {"as_analyzed": _perturbation(clustering, missing)},
        "data": data | nulls,
    }
    if clustering.detector and clustering.rule.takes_own:
        study["exclude"] = [
            {"method": label_of(clustering.method), "criterion": list(criteria)[1:]}
        ]
    return Imitations(study, rows, k, n, makers, list(nulls), missing, left_out, cutting_across)


def write_study(folder: Path, plan: Imitations, clustering: Clustering) -> Path:
    comments = [
        "Written by `simstudy advise`. Edit it, and run it with `simstudy run`.",
        f"{ROWS} holds the scaled rows, and the clusters that each method finds in them.",
        *["Their gaps are filled from their neighbors."] * clustering.has_gaps,
        *(
            f"x{j} is {name!r}"
            + f", whose levels from 1 are {list(scale.levels)}" * scale.is_category
            for j, (name, scale) in enumerate(zip(clustering.variables, clustering.scales), 1)
        ),
    ]
    write_atomically(folder / ROWS, plan.rows.to_csv(index=False, lineterminator="\n"))
    text = "".join(f"# {line}\n" for line in comments) + yaml_text.dump(plan.study)
    write_atomically(folder / STUDY, text)
    return folder / STUDY
