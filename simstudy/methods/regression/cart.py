"""Growing a regression tree, ordering its splits for pruning, and cross-validating its size."""

import heapq
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints, kernel
from simstudy.core.values.data import Data
from simstudy.core.values.decision_tree import Rules


class Grown(NamedTuple):
    rules: Rules
    penalties: Floats
    """For each split in order, the cost per leaf at which pruning removes it. They never rise."""

    def leaves_at(self, penalties: Floats) -> Ints:
        return 1 + np.searchsorted(-self.penalties, -penalties)

    def sizes(self) -> Ints:
        """The numbers of leaves of the subtrees that are best at some penalty."""
        return np.append(np.unique(self.leaves_at(self.penalties)), len(self.penalties) + 1)


@kernel
def _measure(
    features: Floats, response: Floats, children: Ints, variables: Ints, ranks: Floats, cuts: Floats
) -> tuple[Floats, Ints, Floats, Floats]:  # fmt: skip
    """Each node's threshold, size, mean and sum of squares, in the data's own units."""
    count = len(children)
    sizes, means, squares = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
    below, above = np.full(count, -np.inf), np.full(count, np.inf)
    for i in range(len(response)):
        node = 0
        while True:
            sizes[node] += 1
            offset = response[i] - means[node]
            means[node] += offset / sizes[node]
            squares[node] += offset * (response[i] - means[node])
            if children[node, 0] < 0:
                break
            value = features[i, variables[node]]
            if ranks[i, variables[node]] <= cuts[node]:
                below[node], node = max(below[node], value), children[node, 0]
            else:
                above[node], node = min(above[node], value), children[node, 1]
    middles = below / 2 + above / 2
    return np.where(middles > below, middles, above), sizes, means, squares


@kernel
def _weakest_links(children: Ints, squares: Floats) -> Floats:
    """The penalty at which each split goes, in Breiman's pruning. Children follow their parent."""
    count = len(children)
    penalties, stands = np.zeros(count), children[:, 0] >= 0
    leaves, residuals, penalty = np.empty(count), np.empty(count), 0.0
    while stands[0]:
        weakest, least = 0, np.inf
        for node in range(count - 1, -1, -1):
            leaves[node], residuals[node] = 1.0, squares[node]
            if stands[node]:
                a, b = children[node]
                leaves[node], residuals[node] = leaves[a] + leaves[b], residuals[a] + residuals[b]
                worth = (squares[node] - residuals[node]) / (leaves[node] - 1)
                if worth <= least:
                    weakest, least = node, worth
        # Links that are equally weak but for rounding go together.
        penalty = least if least > penalty * (1 + 1e-12) else penalty
        falling = [weakest]
        while falling:
            node = falling.pop()
            if stands[node]:
                stands[node], penalties[node] = False, penalty
                falling.append(children[node, 0])
                falling.append(children[node, 1])
    return penalties


def _split_order(children: Ints, squares: Floats, penalties: Floats) -> Ints:
    """The reverse of pruning. Of splits that are pruned together, the largest gain comes first."""
    gains = squares - squares[children].sum(axis=1)
    order, waiting = [], [(0.0, 0.0, 0)]
    while waiting:
        *_, node = heapq.heappop(waiting)
        if penalties[node] > 1e-14 * squares[0]:
            order.append(node)
            for child in children[node]:
                heapq.heappush(waiting, (-penalties[child], -gains[child], child))
    return np.array(order, np.int64)


def grow(data: Data, learner: Any) -> Grown:
    """`learner` is a scikit-learn `DecisionTreeRegressor`, which is fitted afresh."""
    features, response = data.features, data.response
    # scikit-learn rounds to single precision and has absolute tolerances. Ranks and a standardized
    # response give the same splits whatever the units.
    ranks = np.column_stack([np.unique(x, return_inverse=True)[1] for x in features.T])
    centered = response - response.mean()
    learner.fit(ranks.astype(np.float32), centered / (centered.std() or 1.0), check_input=False)
    grown = learner.tree_
    children = np.column_stack([grown.children_left, grown.children_right]).astype(np.int64)
    variables = grown.feature.astype(np.int64)
    thresholds, sizes, means, squares = _measure(
        features, response, children, variables, ranks.astype(float), grown.threshold.copy()
    )
    penalties = _weakest_links(children, squares)
    order = _split_order(children, squares, penalties)
    rules = Rules(
        data.variables,
        children,
        variables,
        thresholds,
        sizes,
        means,
        squares,
        order,
        len(order) + 1,
    )
    return Grown(rules, penalties[order])


def cross_validate(data: Data, grown: Grown, learner: Any, folds: Ints) -> tuple[Floats, Floats]:
    """The held-out mean squared error at each of the tree's `sizes`, and its standard error."""
    upper = grown.penalties[grown.sizes()[1:] - 2]
    # A subtree is best over a range of penalties, and the geometric middle stands for that range.
    typical = np.append(np.inf, np.sqrt(upper) * np.sqrt(np.append(upper[1:], 0.0)))
    sums = np.zeros((2, len(typical)))
    for fold in np.unique(folds):
        out = folds == fold
        part = grow(data.subset(np.flatnonzero(~out)), learner)
        features, response = data.features[out], data.response[out]
        for step, leaves in enumerate(part.leaves_at(typical * (1 - out.mean()))):
            errors = (part.rules.predict(features, leaves) - response) ** 2
            sums[:, step] += errors.sum(), errors @ errors
    means, mean_squares = sums / data.n
    return means, np.sqrt(np.maximum(mean_squares - means**2, 0) / data.n)


def surrogate_agreements(rules: Rules, features: Floats) -> Floats:
    """How well a split on each variable can mimic each chosen split.

    1 is perfectly, and 0 is no better than sending every object the way of the majority.
    """
    agreements = np.zeros((len(rules.means), features.shape[1]))
    members = {0: features}
    for node in rules.order:
        rows = members.pop(node)
        goes_up = rows[:, rules.variables[node]] >= rules.thresholds[node]
        members |= dict(zip(rules.children[node], (rows[~goes_up], rows[goes_up])))
        order = rows.argsort(axis=0, kind="stable")
        count, ups = len(rows), goes_up.sum()
        agree = ups + np.where(goes_up[order], -1, 1).cumsum(axis=0)[:-1]
        can_split = np.diff(np.take_along_axis(rows, order, axis=0), axis=0) > 0
        best = (np.maximum(agree, count - agree) * can_split).max(axis=0)
        majority = max(ups, count - ups)
        agreements[node] = np.maximum(best - majority, 0) / (count - majority)
    return agreements
