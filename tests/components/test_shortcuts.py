"""Each quicker route against the plain one that it stands for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import canonical, fit, rng

from simstudy import Data, NotApplicable, Seed
from simstudy.core import lanes
from simstudy.core.values.cuts import different_rows
from simstudy.methods.base import starting_labels
from simstudy.methods.centroid.k_means import KMeans, starts_at
from simstudy.methods.hierarchical.linkage import Ward
from simstudy.methods.mixture.views import half_of
from simstudy.numerics import em
from simstudy.numerics.em import Runs, Steps, Stop, fit_mixture
from simstudy.numerics.em_kernels import most_probable
from simstudy.numerics.uniforms import raw_numbers, uniforms


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text(), st.integers(0, 300)), min_size=1), st.integers(1, 3))
def test_uniforms_are_numpys(streams, rows):
    seeds, counts = [Seed(path) for path, _ in streams], [count for _, count in streams]
    expected = [seed.rng().random((rows, count)) for seed, count in zip(seeds, counts)]
    assert np.array_equal(uniforms(seeds, counts, rows), np.hstack(expected))
    raw = [s.rng().bit_generator.random_raw((rows, count)) for s, count in zip(seeds, counts)]
    assert np.array_equal(raw_numbers(seeds, counts, rows), np.hstack(raw))


@pytest.mark.parametrize("starts", [1, 4])
@pytest.mark.parametrize("values", [{"starts": 1}, {"starts": 3, "algorithm": "jancey"}])
def test_the_starts_at_all_k_are_those_at_each(values, starts):
    method, data, seed, ks = KMeans(**values), Data(rng().random((40, 2))), Seed("3"), [1, 5, 2]
    for k, found in zip(ks, starts_at(method, data, ks, starts, seed), strict=True):
        assert np.array_equal(found, starting_labels(method, data, k, starts, seed.child(k).rng()))


@pytest.mark.parametrize("starts", [1, 3])
def test_mixtures_in_one_call_are_those_fitted_one_by_one(starts, monkeypatch):
    x, ks = rng().random((33, 3)), [1, 2, 3, 7]
    together = fit("mixture_em", x, starts=starts).partitions(ks)
    monkeypatch.setattr(em, "MOST_SHARED_NUMBERS", 0)
    for k, found in zip(ks, together):
        alone = fit("mixture_em", x, starts=starts).at(k)
        assert found.likelihood == alone.likelihood
        assert np.array_equal(found.memberships, alone.memberships)
        assert np.array_equal(found.model.covariances, alone.model.covariances)


@pytest.mark.parametrize("use", ["k_means", "mixture_em"])
def test_partitions_made_together_are_as_the_constructor_makes_them(use):
    for found in fit(use, np.repeat(rng().random((3, 2)), 5, axis=0)).partitions([1, 3, 5]):
        built = replace(found)
        assert (found.k, found.coverage) == (built.k, built.coverage) == (len(set(found.labels)), 1)
        assert found.labels.dtype == built.labels.dtype and not found.labels.flags.writeable


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 2), min_size=4, max_size=4), min_size=1))
def test_different_rows_are_the_first_of_each_partition(rows):
    expected = list(dict.fromkeys(tuple(canonical(np.array(row))) for row in rows))
    found, counts = different_rows(np.array(rows))
    assert [tuple(canonical(row)) for row in found] == expected
    assert counts.tolist() == [len(set(row)) for row in expected]


@pytest.mark.parametrize("n", [5, 16, 37])
def test_the_likeliest_components_are_the_first_of_equals(n):
    counts, memberships = np.array([3, 1, 4]), rng().integers(0, 3, (12, n)) / 2
    expected = [memberships[4 * run :][:k].argmax(axis=0) for run, k in enumerate(counts)]
    assert np.array_equal(most_probable(lanes.padded(memberships), counts, n), expected)


@pytest.mark.parametrize("use", ["single", "centroid", "neighbor_joining", "minimum_spanning_tree"])
def test_a_trees_cuts_at_several_k_are_those_at_each(use):
    tree, ks = fit(use, rng().random((25, 2))).tree, [9, 1, 25, 2, 9, 24]
    assert np.array_equal(tree.cut(ks), [tree.cut([k])[0] for k in ks])


@pytest.mark.parametrize("n", [12, 130, 450, 2100])
@pytest.mark.parametrize(
    ("use", "values"),
    [("ward", {}), ("k_means", {}), ("k_means", {"algorithm": "jancey"}), ("average", {})],
)
def test_a_methods_traces_are_those_of_its_partitions(use, values, n):
    x, ks = rng(n).random((n, 3)) * [1e4, 1, 1e-2] + 1e5, [1, 2, 7, 4, 11]
    fitted = fit(use, x, **values)
    expected = [
        sum(x[row == c].var(axis=0).sum() * (row == c).sum() for c in set(row))
        for row in fit(use, x, **values).labels(ks)
    ]
    assert fitted.within_ss(ks) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("use", ["ward", "k_means"])
def test_the_trace_is_exactly_zero_with_a_cluster_for_each_object(use):
    assert fit(use, rng().random((9, 3))).within_ss([8, 9])[1] == 0


def test_the_heights_of_a_subclass_of_ward_are_not_taken_for_its_traces():
    class Rescaling(Ward):
        def dendrogram(self, data, seed):
            return super().dendrogram(Data(data.features / 100), seed)

    x, ks = rng().random((30, 2)), [1, 3]
    found = Rescaling().fit(Data(x), Seed("0")).within_ss(ks)
    assert found == pytest.approx(fit("ward", x).within_ss(ks))


def test_wards_heights_give_no_trace_without_features():
    distances = Data(rng().random((9, 3))).distances
    with pytest.raises(NotApplicable, match="features"):
        fit("ward", Data(distances=distances)).within_ss([2])


@pytest.mark.parametrize("ks", [[1, 2, 3, 4], [5, 2], [3, 14]])
@pytest.mark.parametrize("covariance", ["EEI", ["VVV", "VEI"]])
def test_a_mixtures_search_at_all_k_together_is_that_at_each(covariance, ks):
    x = rng().random((80, 2))
    together = fit("mixture_em", x, covariance=covariance).labels(ks)
    for k, labels in zip(ks, together):
        assert np.array_equal(labels, fit("mixture_em", x, covariance=covariance).at(k).labels)


@pytest.mark.parametrize(("n", "p"), [(7, 6), (8, 8), (12, 30)])
def test_the_search_does_not_rest_on_rounding_where_objects_are_few(n, p):
    for seed in range(40):
        x = rng(seed).normal(size=(n, p))
        found = [fit("mixture_em", each, covariance="EEI").at(2) for each in (x, x + 0.1)]
        assert np.array_equal(*(canonical(each.labels) for each in found))


def test_a_cluster_is_not_split_across_a_variable_that_is_constant_in_it():
    columns = Data(np.c_[[0, 1, 2, 10, 11, 12, 13, 50], [0.1] * 7 + [0.7]]).columns
    assert sorted(half_of(columns, np.arange(7))) == [3, 4, 5, 6]


def test_skipping_the_periods_of_a_collapse_ends_where_every_step_does():
    labels, unending = np.arange(40) % 5, 0
    for seed in (358, 359, 379, 610, 746, 3143, 3778):
        steps = Steps(Data(np.random.default_rng(seed).normal(size=(40, 4))).columns)
        # Every other step is a collapse, after which a run would begin again.
        ends = {m: fit_mixture(steps, labels, "VVV", False, Stop(0.004, m)) for m in (1000, 1001)}
        most = 1000 if np.isfinite(ends[1000].objective) else 1001
        runs = Runs(steps, labels[None], np.array([5]), ("VVV",), False)
        for limit in range(most % 2 + 2, most + 1, 2):
            reached = runs.advance(np.arange(1), Stop(0.004, limit))
        assert np.array_equal(reached[0], ends[most].objective, equal_nan=True)
        assert np.array_equal(runs.memberships(0), ends[most].memberships)
        unending += not ends[most].converged
    assert unending
