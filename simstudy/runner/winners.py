"""For the report: the clusters that some fits found, such as the best on each file."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.core.values.sample import Sample
from simstudy.runner import guard, seeds
from simstudy.runner.examples import (
    as_points,
    drawn_clusters,
    load_pictures,
    save_pictures,
    spaced_rows,
    true_clusters,
)
from simstudy.runner.threads import one_thread
from simstudy.store.manifest import Manifest
from simstudy.study.model import Study

WINNERS = "winners.json"
MOST_PICTURES = 180
MOST_POINTS = 1000

Picture = dict[str, Any]


class ShownFit(NamedTuple):
    """A partition, by positions in the study."""

    data: int
    perturbation: int
    method: int
    k: int | None
    """None for the method's own solution."""
    replicate: int = 0

    def key(self, manifest: Manifest) -> str:
        places = {"data": self.data, "perturbations": self.perturbation, "methods": self.method}
        words = [*(manifest.variants[s][i].key for s, i in places.items()), str(self.k)]
        return " ".join(words + [str(self.replicate)] * bool(self.replicate))


def _picture(study: Study, manifest: Manifest, winner: ShownFit) -> Picture:
    point = manifest.point(winner.replicate, winner.data, winner.perturbation)
    data, perturbation = (
        study.at(point, section, study.variants[section][position])
        for section, position in (("data", winner.data), ("perturbations", winner.perturbation))
    )
    seed = seeds.base_seed(study.header.seed, data, winner.replicate)
    sample = seeds.perturb(perturbation, seeds.generate(data, seed), seed)
    fit = seeds.fit(study.variants["methods"][winner.method], sample, seed)
    found = fit.own_solution if winner.k is None else fit.solution(winner.k)
    rows = spaced_rows(sample.data.n, MOST_POINTS)
    picture = as_points(Sample(sample.data), MOST_POINTS)
    picture |= {"labels": drawn_clusters(found)[rows].tolist(), "k": found.k}
    if study.ranges and (truth := true_clusters(sample)) is not None:
        picture["truth"] = truth[rows].tolist()
    return picture


def load_winners(
    folder: Path, manifest: Manifest, wanted: Sequence[ShownFit]
) -> dict[ShownFit, Picture]:
    """Those of the pictures that are stored."""
    stored = {picture["key"]: picture for picture in load_pictures(folder / WINNERS) or ()}
    return {w: stored[key] for w in wanted[:MOST_PICTURES] if (key := w.key(manifest)) in stored}


def save_winners(
    study: Study, folder: Path, manifest: Manifest, wanted: Sequence[ShownFit]
) -> None:
    """Labels are not among the results, so each new picture costs one more fit."""
    pictures, wanted = load_winners(folder, manifest, wanted), list(dict.fromkeys(wanted))
    for winner in (w for w in wanted[:MOST_PICTURES] if w not in pictures):
        guard.announce(guard.NO_STEP)  # A timeout is for one fit, and not for all of them.
        with suppress(Exception), warnings.catch_warnings(action="ignore"), one_thread():
            pictures[winner] = _picture(study, manifest, winner) | {"key": winner.key(manifest)}
    save_pictures(folder / WINNERS, [pictures[w] for w in wanted if w in pictures])
