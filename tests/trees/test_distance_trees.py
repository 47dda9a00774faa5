"""Spanning trees, neighbor joining and least squares."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import squareform
from support import SYNTHETIC, TABLES, build, fit, reference, reference_data, rng, sample
from tree_support import (
    all_topologies,
    ancestry,
    details,
    newick,
    path_design,
    random_dissimilarities,
    random_topology,
    stored,
    topology,
)

from simstudy.core.values.data import Data
from simstudy.methods.trees.distance_fits import LeastSquares
from simstudy.methods.trees.least_squares import summarize

ALIGNMENTS = ["alignment", "woodmouse"]


def complete_deletion(drawn):
    return build("perturbations", "sequence_distance", deletion="complete").apply(drawn, rng()).data


@pytest.mark.parametrize("name", TABLES)
def test_spanning_tree_has_the_stored_length(name):
    found = details(fit("minimum_spanning_tree", reference_data(name)))["tree_length"]
    assert found == pytest.approx(reference(name)["mst_length"], rel=1e-9)


@pytest.mark.parametrize("name", SYNTHETIC)
def test_spanning_tree_cuts_are_the_stored_single_linkage(name):
    labels = fit("minimum_spanning_tree", reference_data(name)).cuts(range(1, 11)).labels
    assert (labels + 1).tolist() == reference(name)["linkages"]["single"]["cuts"]


@pytest.mark.parametrize("seed", range(3))
def test_spanning_tree_of_dissimilarities_is_scipys_and_cuts_like_single_linkage(seed):
    data, ks = random_dissimilarities(25, seed), range(1, 26)
    spanning = fit("minimum_spanning_tree", data)
    expected = minimum_spanning_tree(data.distances).sum()
    assert details(spanning)["tree_length"] == pytest.approx(expected)
    assert np.array_equal(spanning.cuts(ks).labels, fit("single", data).cuts(ks).labels)


def test_spanning_tree_forms_no_distance_matrix():
    fit("minimum_spanning_tree", np.eye(3)).cuts([2])
    data = Data(rng().normal(size=(4000, 2)))
    tracemalloc.start()
    fitted = fit("minimum_spanning_tree", data)
    details(fitted), fitted.cuts([2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * data.n and "distances" not in vars(data)


@pytest.mark.parametrize("name", ALIGNMENTS)
def test_jc69_distances_are_the_stored_ones(name):
    item, drawn = stored(name)
    expected = {key: np.array(value) for key, value in item["jc69_distances"].items()}
    assert list(drawn.data.names) == item["taxa"]
    assert drawn.data.distances == pytest.approx(expected["pairwise_deletion"], rel=1e-9)
    found = complete_deletion(drawn).distances
    assert found == pytest.approx(expected["complete_deletion"], rel=1e-9)


@pytest.mark.parametrize("name", ALIGNMENTS)
def test_neighbor_joining_gives_the_stored_tree(name):
    item, drawn = stored(name)
    found = fit("neighbor_joining", complete_deletion(drawn)).tree
    expected = newick(item["nj_tree"], item["taxa"])
    assert found.splits() == expected.splits()
    assert found.path_lengths() == pytest.approx(expected.path_lengths(), rel=1e-9)


def test_neighbor_joining_can_zero_its_negative_lengths():
    data = sample("additive", n=20, noise=0.3).data
    assert fit("neighbor_joining", data).tree.lengths.min() < 0
    fitted = fit("neighbor_joining", data, negative_lengths="zero")
    residuals = squareform(fitted.tree.path_lengths() - data.distances)
    assert fitted.tree.lengths.min() == 0
    assert details(fitted)["residual_ss"] == pytest.approx(residuals @ residuals)


@pytest.mark.parametrize("which", ["good", "random"])
@pytest.mark.parametrize("name", ALIGNMENTS)
def test_least_squares_on_a_given_tree_is_the_stored_one(name, which):
    item, drawn = stored(name)
    given, data = item["given_trees"][which], complete_deletion(drawn)
    expected = given["least_squares"]["non_negative"]
    cost, found = LeastSquares(data, clock=False).fit(topology(given["tree"], item["taxa"]))
    assert cost == pytest.approx(expected["residual_ss"], rel=1e-9)
    paths = newick(expected["tree"], item["taxa"]).path_lengths()
    assert found.rooted_at_midpoint().path_lengths() == pytest.approx(paths, rel=1e-7)
    assert details(fit("additive_fit", data))["residual_ss"] <= cost * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_additive_lengths_are_non_negative_least_squares(seed):
    data, shape = sample("additive", seed, n=14, noise=0.2).data, random_topology(14, seed)
    _, norm = nnls(path_design(shape.rooted_at_midpoint()), squareform(data.distances))
    cost, found = LeastSquares(data, clock=False).fit(shape)
    assert cost == pytest.approx(norm**2, rel=1e-9) and found.lengths.min() >= 0


@pytest.mark.parametrize("seed", range(8))
def test_clock_lengths_are_the_constrained_optimum(seed):
    """By the optimality conditions: the gradient is a non-negative mix of the tight edges'."""
    data = random_dissimilarities(12, seed)
    cost, found = LeastSquares(data, clock=True).fit(random_topology(13, seed))
    tree = found.rooted_at_marker()
    depths = ancestry(tree) @ tree.lengths
    residuals = squareform(tree.path_lengths() - data.distances)
    assert np.ptp(depths) < 1e-12 and tree.lengths.min() >= 0
    assert cost == pytest.approx(residuals @ residuals)

    edges, nodes = np.flatnonzero(tree.parents >= 0), np.eye(len(tree.parents))
    to_lengths = (nodes[tree.parents[edges]] - nodes[edges])[:, tree.n :]
    gradient = residuals @ path_design(tree)[:, edges] @ to_lengths
    tight = tree.lengths[edges] < 1e-12
    assert nnls(to_lengths.T * tight, gradient)[1] < 1e-9


@pytest.mark.parametrize("n", [3, 4, 9, 60])
@pytest.mark.parametrize(
    ("source", "method"),
    [
        ("additive", "neighbor_joining"),
        ("additive", "additive_fit"),
        ("ultrametric", "additive_fit"),
        ("ultrametric", "ultrametric_fit"),
    ],
)
def test_exact_input_is_recovered_exactly(source, method, n):
    drawn = sample(source, n, n=n, noise=0)
    fitted = fit(method, drawn.data)
    assert fitted.tree.splits() == drawn.tree.splits()
    assert fitted.tree.path_lengths() == pytest.approx(drawn.data.distances, rel=1e-10)
    assert details(fitted)["residual_ss"] < 1e-20


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("method", ["ultrametric_fit", "additive_fit"])
def test_search_finds_the_best_of_all_small_trees(method, seed):
    data, clock = random_dissimilarities(6, seed), method == "ultrametric_fit"
    objective = LeastSquares(data, clock=clock)
    best = min(objective.fit(shape).cost for shape in all_topologies(6 + clock))
    fitted = fit(method, data, starts=3)
    residuals = squareform(fitted.tree.path_lengths() - data.distances)
    assert details(fitted)["residual_ss"] == pytest.approx(best)
    assert residuals @ residuals == pytest.approx(best)


@pytest.mark.parametrize(("source", "clock"), [("additive", False), ("ultrametric", True)])
def test_screen_is_exact_while_at_most_one_length_is_constrained(source, clock):
    objective = LeastSquares(sample(source, n=8, noise=0.5, evenness=1).data, clock=clock)
    checked = 0

    def constrained(shape):
        parts = summarize(shape.arcs, objective.data.distances)[0][:, 3]
        return np.count_nonzero((parts[::2] + parts[1::2] < 0) | (shape.lengths == 0)) - clock

    for seed in range(30):
        # Start from a neighbor of a good tree, so that far moves lead back to good trees.
        good = objective.fit(objective.start(rng())).topology
        cost, shape = objective.fit(good.moved(rng(seed).choice(good.regrafts(9)[0])))
        moves = shape.regrafts(9)[0]
        if constrained(shape) > 1:
            continue
        for move, change in zip(moves, objective.screen(shape, moves).changes):
            after = objective.fit(shape.moved(move))
            if constrained(after.topology) <= 1:
                assert change == pytest.approx(after.cost - cost, abs=1e-9)
                checked += move[-1] > 1
    assert checked > 20


@pytest.mark.parametrize("seed", range(20))
def test_a_spanning_tree_breaks_ties_by_exact_squares_and_then_by_position(seed):
    tenths = np.random.default_rng(seed).integers(1, 8, (60, 3 + seed % 3))
    x, squares = tenths / 10, sum((column[:, None] - column) ** 2 for column in tenths.T)
    parents, links, newest = np.zeros(60, int), np.full(60, np.inf), 0
    waiting = np.arange(60) > 0
    while waiting.any():
        nearer = waiting & (squares[newest] < links)
        parents[nearer], links[nearer] = newest, squares[newest, nearer]
        newest = np.where(waiting, links, np.inf).argmin()
        waiting[newest] = False
    assert fit("minimum_spanning_tree", x).tree.parents[1:].tolist() == parents[1:].tolist()
