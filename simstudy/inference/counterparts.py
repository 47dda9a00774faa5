"""What two studies both measure, laid out alike: the matched variants, in the same order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Bools
from simstudy.inference.design import Design
from simstudy.inference.observations import NOT_APPLICABLE, OK, REFUSED, Observed, Window
from simstudy.store.matching import Matching
from simstudy.study.vocabulary import ALPHA, ALPHAS, SCORE


class Row(NamedTuple):
    """One mean to compare."""

    section: str
    pair: int
    """Its method's, criterion's or test's place among the section's pairs."""
    measure: str
    direction: float
    """1 if larger is better, -1 if smaller is."""


@dataclass(frozen=True)
class Block:
    """The rows that are read together."""

    rows: list[Row]
    eligible: Bools
    """Whether a row is defined on a data variant, indexed [data, row, side]."""
    read: Callable[[Window, int], Observed]
    """One side's values, imputed by its own study's rules, indexed [replicate, data, cell, row]."""


class Counterparts:
    def __init__(self, matching: Matching, designs: list[Design]) -> None:
        self.matching, self.designs = matching, designs
        self.true_k = self.of_data([design.true_k for design in designs])[:, None]

    def of_data(self, arrays: list[Any]) -> Any:
        """From an array per side over its data variants, one that is indexed [data, side]."""
        return np.stack([a[self.matching.positions("data", i)] for i, a in enumerate(arrays)], -1)

    def matched(self, array: Any, side: int, *sections: str) -> Any:
        """`array` is indexed by replicate, data, perturbation and then the `sections`."""
        for axis, section in enumerate(("data", "perturbations", *sections), 1):
            array = array.take(self.matching.positions(section, side), axis) if section else array
        return array

    def name(self, section: str, pair: int) -> str:
        positions = self.matching.pairs[section][pair]
        names = (d.variants[section][i].name for d, i in zip(self.designs, positions))
        return " / ".join(dict.fromkeys(names))

    def blocks(self) -> Iterator[Block]:
        pairs = self.matching.pairs
        if not (pairs["data"] and pairs["perturbations"]):
            return
        if pairs["methods"] and pairs["scores"]:
            yield self._recovery()
        if pairs["methods"] and pairs["criteria"]:
            yield from self._of_criteria()
        if pairs["tests"]:
            yield from self._of_tests()

    def _block(
        self, kind: str, rows: list[Row], eligible: Any, sections: tuple[str, ...],
        measures: Any = slice(None),
    ) -> Block:  # fmt: skip
        """`sections` are those of the quantity's last three axes; empty where there is none."""

        def read(window: Window, side: int) -> Observed:
            def laid_out(array: Any) -> Any:
                array = self.matched(array[..., measures, :], side, *sections)
                return array.reshape(*array.shape[:2], -1, len(rows))

            quantity = self.designs[side].failures.make_quantity(kind)
            values, status = quantity(window).rearranged(laid_out)
            if kind == "rejection_rate":
                # A failed test counts as the wrong decision.
                values = np.where(status == OK, values, [float(row.direction < 0) for row in rows])
            return Observed(values, np.where(status == REFUSED, np.int8(NOT_APPLICABLE), status))

        return Block(rows, np.broadcast_to(eligible, (len(eligible), len(rows), 2)), read)

    def _places(self, section: str) -> range:
        return range(len(self.matching.pairs[section]))

    def _recovery(self) -> Block:
        signs = self.designs[0].directions[self.matching.positions("scores", 0)]
        rows = [
            Row("methods", method, self.name("scores", score), signs[score])
            for method, score in product(self._places("methods"), self._places("scores"))
        ]
        structured = self.of_data([design.structured for design in self.designs])
        return self._block(SCORE, rows, structured[:, None], ("methods", "scores"))

    def _of_criteria(self) -> Iterator[Block]:
        for kind, measure, direction, eligible in (
            ("hit_rate", "hit rate", 1, self.true_k > 1),
            ("false_discovery_rate", "false discoveries", -1, self.true_k == 1),
        ):
            rows = [Row("criteria", pair, measure, direction) for pair in self._places("criteria")]
            yield self._block(kind, rows, eligible, ("methods", "", "criteria"))

    def _of_tests(self) -> Iterator[Block]:
        """Size and power are kept apart, since a mean of the two would say nothing."""
        own = [d.modes[self.matching.positions("tests", i)] for i, d in enumerate(self.designs)]
        modes, true_k = np.stack(own, axis=-1), self.true_k
        # A test that always failed never said what its null hypothesis is.
        modes = np.where(modes > 0, modes, modes[:, ::-1])
        for measure, direction, eligible in (
            (f"size at {ALPHA}", -1, (true_k > 0) & (true_k <= modes)),
            (f"power at {ALPHA}", 1, true_k > modes),
            (f"rejection rate at {ALPHA}", 1, true_k == 0),
        ):
            rows = [Row("tests", pair, measure, direction) for pair in self._places("tests")]
            level = [ALPHAS.index(ALPHA)]
            yield self._block("rejection_rate", rows, eligible, ("", "", "tests"), level)
