"""Any scikit-learn transformer as a transform."""

from typing import Any

import numpy as np

from simstudy.adapters.estimators import EstimatorAdapter, is_estimator, made, seeded
from simstudy.adapters.functions import as_step_result
from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import StudyError
from simstudy.core.roles import Transform
from simstudy.core.values.data import Data
from simstudy.core.values.scales import NUMERIC

_METRICS = ("metric", "dissimilarity")


def _get_numeric_values(instance: Any, data: Data) -> Floats:
    """Return the features, with NaN for missing values if the tags of `instance` allow it."""
    from sklearn.utils import get_tags

    if data.has_values and not data.has_categories and get_tags(instance).input_tags.allow_nan:
        return data.values
    return data.features


class Transformer(EstimatorAdapter, Transform):
    """Fitted anew to each data set. One with a metric is switched to dissimilarities if need be."""

    @classmethod
    def accepts(cls, target: Any) -> bool:
        return is_estimator(target, "fit_transform")

    def try_out(self) -> None:
        from sklearn.utils import get_tags

        if get_tags(made(self.target, self.changed)).target_tags.required:
            raise StudyError(f"{self.path} needs the true labels, which no step may see.")
        if "precomputed" in (self.changed.get("kernel"), self.changed.get("affinity")):
            raise StudyError(f"{self.path} would need similarities, which no data supply.")

    def transform(self, data: Data, rng: Rng) -> Data:
        instance = seeded(made(self.target, self.changed), rng)
        parameters = instance.get_params(deep=False)
        if not data.has_features and parameters.get("metric") in ("euclidean", "minkowski"):
            instance.set_params(metric="precomputed")
        elif not data.has_features and parameters.get("dissimilarity") == "euclidean":
            instance.set_params(dissimilarity="precomputed")
        precomputed = any(getattr(instance, name, None) == "precomputed" for name in _METRICS)
        matrix = data.distances if precomputed else _get_numeric_values(instance, data)
        result = instance.fit_transform(matrix.copy())
        result = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        has_names = not precomputed and hasattr(instance, "get_feature_names_out")
        names = list(instance.get_feature_names_out(data.variables)) if has_names else None
        if np.isnan(matrix).any() and np.isnan(result).any():
            # A scaler passes missing values on, for a later step to impute.
            names = names or [f"component_{j + 1}" for j in range(result.shape[1])]
            return data.with_values(result, [NUMERIC] * result.shape[1], names)
        return as_step_result(data, result, names)
