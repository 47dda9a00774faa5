"""Any scikit-learn clusterer as a method."""

import math
import warnings
from typing import Any

import numpy as np

from simstudy.adapters.base import PLAIN
from simstudy.adapters.estimators import EstimatorAdapter, is_estimator, made, parameters_of, seeded
from simstudy.core.errors import NotApplicable, StudyError, first_line, machine_fault
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.models import Centers, Mixture, Model
from simstudy.core.values.partition import Likelihood, Partition


def size_parameter(parameters: dict[str, Any]) -> str | None:
    return next((name for name in ("n_clusters", "n_components") if name in parameters), None)


def size_is_a_bound(parameters: dict[str, Any]) -> bool:
    """As in a variational mixture, which leaves empty the components that it does not need."""
    return "weight_concentration_prior" in parameters


def _easy_data() -> Data:
    """Two plain clusters, in values that every metric and kernel takes."""
    return Data(Seed("easy").rng().uniform(0.1, 0.3, (60, 2)) + np.tile([[0, 1], [1, 0]], (30, 1)))


class Estimator(EstimatorAdapter, Method):
    """Sets `n_clusters`, else `n_components`, unless the estimator chooses k itself."""

    @classmethod
    def accepts(cls, target: Any) -> bool:
        if not is_estimator(target, "fit_predict"):
            return False
        from sklearn.base import OutlierMixin

        return not issubclass(target if isinstance(target, type) else type(target), OutlierMixin)

    @classmethod
    def defaults(cls, target: Any) -> dict[str, Any]:
        every = super().defaults(target)
        return {name: value for name, value in every.items() if name != size_parameter(every)}

    @classmethod
    def changes(cls, path: str, target: Any, given: dict[str, Any]) -> dict[str, Any]:
        defaults = parameters_of(target)
        size, is_bound = size_parameter(defaults), size_is_a_bound(defaults)
        if size in given and is_bound and given[size] is None:
            raise StudyError(f"to let it choose k, set '{size}' to the most that it may use.")
        if size in given and not is_bound and given[size] is not None:
            raise StudyError(f"'{size}' is set from the study's k. Remove it.")
        if given.get("affinity") == "precomputed":
            raise StudyError("'affinity: precomputed' needs similarities, which no data supply.")
        if size and (defaults | given).get("distance_threshold") is not None:
            given = given | {size: None}
        kept = {name: value for name, value in given.items() if name == size}
        return super().changes(path, target, given) | kept

    def try_out(self) -> None:
        """scikit-learn checks combinations only while it fits.

        Numbers and arrays may suit the user's data and not ours, so they never cause a refusal.
        """
        are_plain = all(isinstance(value, PLAIN) for value in self.changed.values())
        if not (self.changed and are_plain and self.target.__module__.startswith("sklearn.")):
            return
        words = {
            name: value
            for name, value in self.changed.items()
            if type(value) not in (int, float) or name == "distance_threshold"
        }
        error = self.model_copy(update={"changed": words})._error_on(_easy_data())
        if error and error == self._error_on(_easy_data()):
            raise StudyError(f"{self.path} cannot be fitted with these parameters: {error}")

    def _error_on(self, data: Data) -> str | None:
        size = self._size_to_set()
        try:
            with warnings.catch_warnings(action="ignore"):
                self._fitted(data, Seed("easy"), {size: 2} if size else {})
        except Exception as error:
            if machine_fault(error):
                raise
            return first_line(error) or type(error).__name__
        return None

    def _size_to_set(self) -> str | None:
        size = size_parameter(parameters_of(self.target))
        return None if size in self.changed else size

    def fit(self, data: Data, seed: Seed) -> Fit:
        if (size := self._size_to_set()) is None:
            return Fit(self, data, seed, own=self._partition(data, seed, {}))

        def at(k: int) -> Partition:
            # Several clusterers refuse k = 1. A mixture is fitted even so, for its likelihood.
            if k == 1 and size == "n_clusters":
                self._input(made(self.target, self.changed), data)
                return Partition(data, np.zeros(data.n, np.int64))
            return self._partition(data, seed.child(k), {size: k})

        return Fit(self, data, seed, at=at)

    def _input(self, instance: Any, data: Data) -> Any:
        """The matrix to fit. An estimator that can take dissimilarities is switched to them."""
        parameters = instance.get_params(deep=False)
        can_switch = "metric" in parameters and "metric" not in self.changed
        if not data.has_features and can_switch and parameters.get("linkage") != "ward":
            instance.set_params(metric="precomputed")
        precomputed = (
            getattr(instance, "metric", None) == "precomputed"
            or parameters.get("affinity") == "precomputed_nearest_neighbors"
        )
        return (data.distances if precomputed else data.features).copy()

    def _fitted(self, data: Data, seed: Seed, size: dict[str, int]) -> tuple[Any, Any, Any]:
        """The estimator, the matrix that it was given, and its labels."""
        instance = seeded(made(self.target, self.changed | size), seed.rng())
        matrix = self._input(instance, data)
        return instance, matrix, np.asarray(instance.fit_predict(matrix))

    def _takes_only_features(self) -> bool:
        easy = _easy_data()
        return bool(self._error_on(Data(distances=easy.distances))) and not self._error_on(easy)

    def _partition(self, data: Data, seed: Seed, size: dict[str, int]) -> Partition:
        try:
            instance, matrix, labels = self._fitted(data, seed, size)
        except ValueError, TypeError, KeyError, NotImplementedError:
            if not data.has_features and self._takes_only_features():
                raise NotApplicable(
                    "needs features: with these parameters it does not take metric='precomputed'"
                ) from None
            raise
        details = {"within_ss": instance.inertia_} if _is_k_means(instance) else {}
        if not (hasattr(instance, "bic") and hasattr(instance, "score_samples")):
            return Partition(data, labels, details, fitted=_model(instance, data))
        log_likelihood = float(instance.score_samples(matrix).sum())
        parameters = round((instance.bic(matrix) + 2 * log_likelihood) / math.log(data.n))
        likelihood = Likelihood(math.nan if _collapsed(instance) else log_likelihood, parameters)
        memberships = instance.predict_proba(matrix)
        return Partition(data, labels, details, likelihood, memberships, _model(instance, data))


def _model(instance: Any, data: Data) -> Model | None:
    """Its own centers or components, where it has them."""
    if hasattr(instance, "covariance_type") and hasattr(instance, "covariances_"):
        (k, p), spread = instance.means_.shape, instance.covariances_
        if instance.covariance_type in ("diag", "spherical"):
            spread = spread.reshape(k, -1, 1) * np.eye(p)
        return Mixture(instance.means_, instance.weights_, np.broadcast_to(spread, (k, p, p)))
    centers = np.asarray(getattr(instance, "cluster_centers_", ()), float)
    fits = data.has_features and centers.shape[1:] == data.features.shape[1:]
    return Centers(centers) if fits else None


def _is_k_means(instance: Any) -> bool:
    return type(instance).__module__.startswith("sklearn.") and hasattr(instance, "inertia_")


def _collapsed(mixture: Any) -> bool:
    """Whether some component's spread, in some direction, is only scikit-learn's ridge."""
    if not hasattr(mixture, "reg_covar"):
        return False
    spread = mixture.covariances_
    if mixture.covariance_type in ("full", "tied"):
        spread = np.linalg.eigvalsh(spread)
    return bool(spread.min() <= 1.001 * mixture.reg_covar)
