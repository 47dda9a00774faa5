"""Scores of whole trees, of predictions, and of how tree-like the data are."""

from simstudy.scores.trees import likeness, prediction, recovery

COMPONENTS = (
    recovery.RobinsonFoulds,
    recovery.ExactRecovery,
    recovery.PathCorrelation,
    prediction.PredictionError,
    prediction.VariableImportance,
    likeness.UltrametricViolation,
    likeness.FourPointViolation,
)
