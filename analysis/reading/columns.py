"""Give columns their types. Every format ends here, so all read the same cells the same way."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analysis.errors import InputError, cell, listed
from analysis.problem import Note
from analysis.reading.dataset import Cells, Dataset, as_frame
from analysis.reading.markers import BLANK_MARKERS, USUAL_BLANKS
from analysis.reading.numbers import Readings, compact, decimal_marks, matches, respell
from sampler.protocol import Array

_SAMPLE = 1000
_JOINED_CODES = r"^\d+((, ?| )\d+){2,}$", r"^\d+(, | )\d+$"
_MARKERS = pa.array(USUAL_BLANKS, pa.large_string())
_ZERO, _NULL = pa.scalar(0), pa.scalar(None, pa.large_string())
_ADVICE = {
    "stray_text": "Text among numbers, so the column is read as text: {}.",
    "number_format": "Read without thousands separators or currency signs, and 5% as 0.05: {}.",
    "blank_markers": "Kept as text, though it may mean a missing value (if so, clear it): {}.",
}


class Decimal(NamedTuple):
    """What is known about the decimal mark before the text columns are looked at."""

    given: str | None = None  # by the user
    seen: str | None = None  # in columns that are numbers already
    is_point_usual: bool = True  # whether 1.234 may be taken at face value in this format


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without outer spaces, and null where nothing is left."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    is_empty = pc.equal(pc.binary_length(cells), _ZERO)
    return pc.if_else(is_empty, _NULL, cells) if pc.any(is_empty).as_py() else cells


def require_unique(names: list[str]) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(
            f"Duplicate column names: {listed(repeated)}. Give each column a name of its own."
        )


def build_dataset(
    columns: dict[str, Cells], rows: int, decimal: Decimal, notes: list[Note]
) -> Dataset:
    """Text must be `trimmed`. Takes `columns` over, and replaces them one by one to save memory."""
    require_unique([name.strip() for name in columns])
    for name in list(columns):
        columns[name.strip()] = columns.pop(name)
    texts = {
        name: _Text(name, cells)
        for name, cells in columns.items()
        if isinstance(cells, pa.ChunkedArray)
    }
    seen = {text.readings.decimal for text in texts.values() if text.is_numeric} | {decimal.seen}
    seen.discard(None)
    decimal = decimal._replace(seen=seen.pop() if len(seen) == 1 else None)

    findings: dict[str, list[str]] = {code: [] for code in _ADVICE}
    for name in columns:
        cells = texts.pop(name).typed(decimal, findings) if name in texts else columns[name]
        columns[name] = compact(cells) if isinstance(cells, np.ndarray) else cells
    found = [
        Note(code=code, message=_ADVICE[code].format(_some(where)))
        for code, where in findings.items()
        if where
    ]
    return Dataset(as_frame(columns, rows), [*notes, *found])


def _some(places: list[str]) -> str:
    return "; ".join(places[:5]) + (f"; and {len(places) - 5:,} more" if len(places) > 5 else "")


@dataclass
class _Text:
    """A column of text. Each different text is looked at once."""

    name: str
    cells: pa.ChunkedArray

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.fill_null("").combine_chunks().dictionary_encode()

    @property
    def _distinct(self) -> pa.Array:
        return self._encoded.dictionary

    @property
    def _positions(self) -> Array:
        positions: Array = self._encoded.indices.to_numpy()
        return positions

    @cached_property
    def _is_blank(self) -> Array:
        return _is_among(self._distinct, BLANK_MARKERS)

    @cached_property
    def readings(self) -> Readings:
        return Readings.of(self._distinct)

    @cached_property
    def _is_words(self) -> bool:
        """Whether cells from all over the column show only words, which spares reading the rest."""
        starts = range(0, len(self.cells), max(len(self.cells) // 10, _SAMPLE))
        parts = [chunk for at in starts for chunk in self.cells.slice(at, _SAMPLE).chunks]
        sample = pa.chunked_array(parts).unique().drop_null().to_pylist()
        words = {text.lower() for text in sample[:_SAMPLE]} - BLANK_MARKERS
        return bool(words - {"true", "false"}) and not any(map(decimal_marks, words))

    @cached_property
    def _is_only_markers(self) -> bool:
        """Nothing then shows that `NA` is a blank: in one row to predict, it may be a region."""
        return not self._is_words and self.cells.null_count == 0 and bool(self._is_blank.all())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells that hold anything are numbers."""
        if self._is_words or self._is_only_markers:
            return False
        is_number = self.readings.under_either
        is_other = ~is_number & ~self._is_blank
        # Among joined codes, 1,3 is no decimal and 101 102 no thousand. One pair may be a typo.
        lists, pairs = (is_other & matches(self._distinct, form) for form in _JOINED_CODES)
        if lists.any() or pairs[self._positions].sum() > 1 + len(self.cells) // 50:
            return False
        return bool(is_number[self._positions].sum() >= is_other[self._positions].sum())

    def typed(self, decimal: Decimal, findings: dict[str, list[str]]) -> Cells:
        if self.is_numeric:
            return self._numbers(decimal.given or self._decimal(decimal), findings)
        if not self._is_words and not self._is_only_markers:
            is_true, is_false = (_is_among(self._distinct, {word}) for word in ("true", "false"))
            if (is_true | is_false | self._is_blank).all():
                blank = self._is_blank
                return (np.where(blank, np.nan, is_true) if blank.any() else is_true)[
                    self._positions
                ]
        marker = pc.index(pc.is_in(self.cells, _MARKERS), True).as_py()
        if marker >= 0:
            findings["blank_markers"].append(self._cell(marker))
        return self.cells

    def _decimal(self, decimal: Decimal) -> str:
        """The column's own numbers decide, then the other columns', and then only the user."""
        if known := self.readings.decimal or decimal.seen:
            return known
        is_ambiguous = self._reads_two_ways("," if decimal.is_point_usual else "[.,]")
        if is_ambiguous.any():
            raise InputError(
                f"{self._first(is_ambiguous)} reads two ways: with a decimal mark, or with a "
                "thousands separator. Set the upload's option `decimal` to '.' or ',', "
                "or write the numbers plainly."
            )
        return "."

    def _reads_two_ways(self, marks: str) -> Array:
        is_ambiguous: Array = matches(self._distinct, marks) & np.all(self.readings, axis=0)
        return is_ambiguous

    def _numbers(self, decimal: str, findings: dict[str, list[str]]) -> Cells:
        is_number = self.readings.under(decimal)
        plain = pc.if_else(is_number, respell(self._distinct, decimal), self._distinct)
        plain = pc.if_else(self._is_blank, None, plain)
        is_stray = ~is_number & ~self._is_blank
        if is_stray.any():
            findings["stray_text"].append(self._first(is_stray))
        if (is_stray & self.readings.under_either).any() and self._reads_two_ways("[.,]").any():
            return self.cells  # with both decimal marks in one column, 2.125 could be either
        is_dressed = is_number & matches(self._distinct, rf"[^-+−0-9a-zA-Z{decimal}]")
        if is_dressed.any():
            findings["number_format"].append(self._first(is_dressed))
        if is_stray.any() or self._is_long_id(plain):
            return pa.chunked_array([plain.take(self._positions)])
        values: Array = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values[self._positions]

    def _is_long_id(self, plain: pa.Array) -> bool:
        """Whole numbers too long for a float stay text, or different ids would become equal."""
        plain = plain.fill_null("0")
        return bool(matches(plain, r"^\d+$").all() and matches(plain, r"^\d{16,}$").any())

    def _first(self, is_meant: Array) -> str:
        return self._cell(int(np.argmax(is_meant[self._positions])))

    def _cell(self, position: int) -> str:
        return f"{self.cells[position].as_py()[:60]!r} in {cell(self.name, position)}"


def _is_among(texts: pa.Array, words: frozenset[str] | set[str]) -> Array:
    among = pc.is_in(pc.utf8_lower(texts), pa.array(words, pa.large_string()))
    found: Array = among.to_numpy(zero_copy_only=False)
    return found
