"""Give columns their types. Every format ends here, so all read the same cells the same way."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.messages import InputError, Note, listed
from tabular.reading.cells import (
    TEXT,
    Cells,
    by_row,
    coded,
    compact,
    first_place,
    is_text,
    positions_of,
)
from tabular.reading.codes import telling_codes
from tabular.reading.dataset import Dataset
from tabular.reading.decimal_mark import Decimal, may_be_slips
from tabular.reading.markers import BLANK_MARKERS, USUAL_BLANKS
from tabular.reading.numbers import (
    Readings,
    are_among,
    are_blank,
    decimal_marks,
    matches,
    mean_blank,
    respell,
)

_SAMPLE = 1000
_JOINED_CODES = r"^\d+((, ?| )\d+){2,}$", r"^\d+(, | )\d+$"
_MARKERS = pa.array(USUAL_BLANKS, TEXT)
_TRUTHS = "true", "false"
_ADVICE = {
    "stray_text": "Text among numbers, so the column is read as text: {}.",
    "number_format": (
        "Read without thousands separators or currency signs, 5% as 0.05, and 5- as -5: {}."
    ),
    "codes": "Kept as text, so that codes such as 007, or 1.1 and 1.10, stay as they are: {}.",
    "blank_markers": "Kept as text, though it may mean a missing value (if so, clear it): {}.",
}


def require_unique(names: list[str]) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(
            f"Duplicate column names: {listed(repeated)}. Give each column a name of its own."
        )


def build_dataset(
    columns: dict[str, Cells],
    rows: int,
    decimal: Decimal,
    as_text: Collection[str],
    notes: list[Note],
) -> Dataset:
    """Text must be `trimmed`. Takes `columns` over, and replaces them one by one to save memory."""
    require_unique([name.strip() for name in columns])
    for name in list(columns):
        columns[name.strip()] = columns.pop(name)
    texts = {
        name: _Text(name, cells, is_kept=name in as_text)
        for name, cells in columns.items()
        if is_text(cells)
    }
    for text in texts.values():
        decimal = decimal.after(text.some_numbers) if text.is_numeric else decimal

    findings: dict[str, list[str]] = {code: [] for code in _ADVICE}
    for name in columns:
        cells = texts.pop(name).typed(decimal, findings) if name in texts else columns[name]
        columns[name] = compact(cells)
    found = [
        Note(code=code, message=_ADVICE[code].format(_some(where)))
        for code, where in findings.items()
        if where
    ]
    return Dataset(columns, rows, [*notes, *found])


def _some(places: list[str]) -> str:
    return "; ".join(places[:5]) + (f"; and {len(places) - 5:,} more" if len(places) > 5 else "")


@dataclass
class _Text:
    """A column of text. Each different text is looked at once."""

    name: str
    cells: pa.DictionaryArray
    is_kept: bool  # as text, at the user's word

    @property
    def _distinct(self) -> pa.Array:
        return self.cells.dictionary

    @cached_property
    def _is_blank(self) -> Array:
        return are_blank(self._distinct)

    @cached_property
    def readings(self) -> Readings:
        return Readings.of(self._distinct)

    @cached_property
    def _stays_text(self) -> bool:
        return self.is_kept or self._is_words() or self._is_only_markers()

    def _is_words(self) -> bool:
        """Whether texts from all over the column show only words, which spares reading the rest."""
        sample = self._distinct[:: len(self._distinct) // _SAMPLE + 1].drop_null().to_pylist()
        words = {text.lower() for text in sample} - BLANK_MARKERS
        return bool(words.difference(_TRUTHS)) and not any(map(decimal_marks, words))

    def _is_only_markers(self) -> bool:
        """Nothing then shows that `NA` is a blank: it may be a region, or an option's label."""
        is_empty = self._distinct.null_count == len(self._distinct)
        return not is_empty and bool(self._is_blank.all())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells that hold anything are numbers."""
        if self._stays_text:
            return False
        is_number = self.readings.under_either
        is_other = ~is_number & ~self._is_blank
        # Among joined codes, 1,3 is no decimal and 101 102 no thousand. One pair may be a typo.
        lists, pairs = (is_other & matches(self._distinct, form) for form in _JOINED_CODES)
        if lists.any() or self._count(pairs) > 1 + len(self.cells) // 50:
            return False
        return self._count(is_number) >= self._count(is_other)

    @property
    def some_numbers(self) -> list[str]:
        """Of those that show their decimal mark, and of those that don't."""
        point, comma = self.readings
        samples = (self._distinct.filter(kind)[:_SAMPLE] for kind in (point ^ comma, point & comma))
        return [text for sample in samples for text in sample.to_pylist()]

    def typed(self, decimal: Decimal, findings: dict[str, list[str]]) -> Cells:
        if self.is_numeric:
            return self._numbers(decimal.given or self._decimal(decimal), findings)
        if not self._stays_text:
            is_true, is_false = (
                are_among(self._distinct, pa.array([word], TEXT)) for word in _TRUTHS
            )
            if (is_true | is_false | self._is_blank).all():
                blank = self._is_blank
                return self._recoded(np.where(blank, np.nan, is_true) if blank.any() else is_true)
        texts = self._distinct
        if self.is_kept:
            texts = pc.if_else(mean_blank(texts), None, texts)
        is_marker = pc.is_in(texts, _MARKERS).to_numpy(zero_copy_only=False)
        if is_marker.any():
            findings["blank_markers"].append(self._first(is_marker))
        return self._recoded(texts)

    def _decimal(self, decimal: Decimal) -> str:
        """The column's own numbers decide, then the other columns', and then only the user."""
        if (own := self.readings.decimal) and not self._rests_on_slips(own, decimal):
            return own
        if decimal.seen and not own:
            return decimal.seen
        is_ambiguous = self._reads_two_ways("," if decimal.is_point_safe and not own else "[.,]")
        if is_ambiguous.any():
            odd = f" Is {self._first(np.not_equal(*self.readings))} mistyped?" if own else ""
            raise InputError(
                f"{self._first(is_ambiguous)} reads two ways: with a decimal mark, or with a "
                f"thousands separator.{odd} Set the upload's option `decimal` to '.' or ',', "
                "or write the numbers plainly."
            )
        return own or "."

    def _rests_on_slips(self, mark: str, decimal: Decimal) -> bool:
        """One 45,00 among the like of 31,215 must not overturn the custom or the other columns."""
        is_expected = mark == (decimal.seen or decimal.usual or ".")
        return not is_expected and may_be_slips(self.some_numbers)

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
        is_dressed = is_number & matches(self._distinct, rf"[^-+−0-9a-zA-Z{decimal}]|\d-$")
        if is_dressed.any():
            findings["number_format"].append(self._first(is_dressed))
        if is_stray.any():
            return self._recoded(plain)
        values = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
        is_code = telling_codes(plain, values)
        if is_code.any():
            findings["codes"].append(self._first(is_code))
            return self._recoded(pc.replace_substring_regex(plain, r"(\d)\.0*$", r"\1"))  # 2.0 is 2
        return self._recoded(values)

    def _recoded(self, values: "Array | pa.Array") -> Cells:
        return coded(values, positions_of(self.cells))

    def _count(self, is_meant: Array) -> int:
        return int(np.count_nonzero(by_row(self.cells, is_meant)))

    def _first(self, is_meant: Array) -> str:
        return first_place(self.name, self.cells, by_row(self.cells, is_meant))
