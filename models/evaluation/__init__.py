"""The tables that every kind of model has."""

from models.evaluation.chains import AUTOCORRELATION, GEWEKE, TRACE
from models.evaluation.diagnostics import DIAGNOSTICS
from models.evaluation.summary import SUMMARY
from models.table import Table

COMMON_TABLES: tuple[Table, ...] = (SUMMARY, DIAGNOSTICS, TRACE, AUTOCORRELATION, GEWEKE)
