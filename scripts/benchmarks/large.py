"""CPU seconds for one fit of many objects, from the features, on one thread."""

import time

import numpy as np
from sklearn.cluster import KMeans as TheirKMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.generators.mixtures import NormalMixture
from simstudy.methods.centroid.k_means import KMeans
from simstudy.methods.mixture.likelihood import MixtureEm

KS, DATA_SETS = (2, 5, 8), 3


def at_each_k(method, x):
    fit = method.fit(Data(x), Seed("0"))
    return [fit.at(k) for k in KS]


def our_k_means(x):
    return sum(found.details["within_ss"] for found in at_each_k(KMeans(starts=10), x)) / len(x)


def their_k_means(x):
    return sum(TheirKMeans(k, n_init=10, random_state=0).fit(x).inertia_ for k in KS) / len(x)


def our_em(x):
    fits = at_each_k(MixtureEm(covariance="VVV", starts=1, tolerance=1e-4), x)
    return -sum(found.likelihood.log_likelihood for found in fits) / len(x)


def their_em(x):
    return -sum(GaussianMixture(k, random_state=0).fit(x).score(x) for k in KS)


RACES = [
    ("k_means", "scikit-learn", "tr W / n", (10_000, 100_000), our_k_means, their_k_means),
    ("mixture_em", "scikit-learn", "-log L / n", (10_000, 100_000), our_em, their_em),
]


def timed(function, x):
    started = time.process_time()
    objective = function(x)
    return time.process_time() - started, objective


def features(n, seed):
    generator = NormalMixture(n=n, clusters=5, dimensions=6, covariance="general", separation=0.01)
    return generator.generate(np.random.default_rng(seed)).data.features.copy()


def run(arguments):
    print(f"Means over {DATA_SETS} data sets, k = {KS} together. Smaller objectives are better.")
    with threadpool_limits(1):
        for name, peer, objective, sizes, *rivals in RACES:
            for rival in rivals:
                rival(features(min(sizes), 0))  # Large data have kernels of their own to compile.
            for n in sizes:
                data_sets = (features(n, seed) for seed in range(DATA_SETS))
                ours, theirs = np.mean([[timed(f, x) for f in rivals] for x in data_sets], axis=0)
                print(
                    f"{name}, n = {n:,}: {ours[0]:.2f} s, {peer} {theirs[0]:.2f} s, ratio "
                    f"{ours[0] / theirs[0]:.2f}; {objective} {ours[1]:.5f} against {theirs[1]:.5f}",
                    flush=True,
                )
