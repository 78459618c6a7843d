"""One line of the benchmark table."""

from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:,g}" + ("" if self.value >= self.at_least else " (missed)")
        if self.at_most is not None:
            return f"≤ {self.at_most:,g}" + ("" if self.value <= self.at_most else " (missed)")
        return ""
