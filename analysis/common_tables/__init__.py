"""The tables that every kind of model has."""

from analysis.common_tables.chains import AUTOCORRELATION, GEWEKE, TRACE
from analysis.common_tables.diagnostics import DIAGNOSTICS
from analysis.common_tables.summary import SUMMARY
from analysis.table import Table

COMMON_TABLES: tuple[Table, ...] = (SUMMARY, DIAGNOSTICS, TRACE, AUTOCORRELATION, GEWEKE)
