"""The tables that every kind of model has."""

from models.evaluation.chains import AUTOCORRELATION, GEWEKE, TRACE
from models.evaluation.effects import EFFECTS
from models.evaluation.residuals import RESIDUAL_CHECKS
from models.evaluation.summary import DIAGNOSTICS, SUMMARY
from models.table import Table

COMMON_TABLES: tuple[Table, ...] = (
    SUMMARY,
    DIAGNOSTICS,
    TRACE,
    AUTOCORRELATION,
    GEWEKE,
    EFFECTS,
    RESIDUAL_CHECKS,
)
