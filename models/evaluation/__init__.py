"""The tables and predictions that every kind of model has."""

from models.evaluation.chains import AUTOCORRELATION, GEWEKE, TRACE
from models.evaluation.contrast import CONTRAST
from models.evaluation.effects import EFFECTS
from models.evaluation.loo import INFLUENCE, LOO
from models.evaluation.priors import SENSITIVITY
from models.evaluation.residuals import RESIDUAL_CHECKS
from models.evaluation.summary import DIAGNOSTICS, SUMMARY
from models.table import Prediction, Table

COMMON_TABLES: tuple[Table, ...] = (
    SUMMARY,
    DIAGNOSTICS,
    TRACE,
    AUTOCORRELATION,
    GEWEKE,
    EFFECTS,
    RESIDUAL_CHECKS,
    LOO,
    INFLUENCE,
    SENSITIVITY,
)
COMMON_PREDICTIONS: tuple[Prediction, ...] = (CONTRAST,)
