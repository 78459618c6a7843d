"""The limits on a table's size, checked before its cells are held in memory."""

from tabular.limits import Limits


def check_size(rows: int, columns: int, limits: Limits, cell_bytes: int = 8) -> None:
    limits.check("max_columns", columns, "Leave out the columns that the model doesn't use.")
    limits.check("max_rows", rows, "Send a sample of the rows.")
    limits.check("max_unpacked_bytes", rows * columns * cell_bytes, "Send fewer rows or columns.")
