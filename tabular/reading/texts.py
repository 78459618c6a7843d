"""What one column of text holds: numbers, dates, true and false, or words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.messages import InputError, cell
from tabular.reading.dataset import TEXT
from tabular.reading.dates import DATE_PATTERN, date_readings
from tabular.reading.markers import BLANK_MARKERS, USUAL_BLANKS
from tabular.reading.numbers import (
    CURRENCY,
    Readings,
    decimal_marks,
    flags,
    matches,
    plain_numbers,
    respell,
)
from tabular.reading.options import NONE, CellOptions

_SAMPLE = 200
_EXACT_DIGITS = 15  # of a float
_AS_CATEGORIES = "For a predictor made of categories, use C()."


class Dialect(NamedTuple):
    decimal: str = "."  # the usual mark beside the file's delimiter
    is_fixed: bool = True  # by the format, as commas between the cells fix the point
    is_borne_out: bool = True  # by the file's numbers, so that 1.234 may be taken at face value


class Findings(NamedTuple):
    places: dict[str, list[str]]  # by the code of the note that lists them
    doubts: dict[str, str]  # these two are as in `Caveats`
    declared_blanks: list[str]


def are_among(texts: pa.Array, words: Iterable[str]) -> Array:
    """In any letter case. The option `missing` may hold `none`, which is no word."""
    lowered = pa.array([word.lower() for word in words if word != NONE], texts.type)
    return flags(pc.is_in(pc.utf8_lower(texts), lowered))


class TextColumn:
    """Texts that repeat are looked at once. `_positions` says which one a row holds."""

    def __init__(
        self, name: str, cells: pa.Array, options: CellOptions, dialect: Dialect, findings: Findings
    ) -> None:
        self._name, self._options, self._dialect, self._findings = name, options, dialect, findings
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        if len(cells[:1000].unique()) == 1000:  # ids or measurements, which seldom repeat
            self._texts, self._positions = cells.cast(TEXT), np.arange(len(cells))
        else:
            coded = cells.dictionary_encode(null_encoding="encode")
            self._texts, self._positions = coded.dictionary.cast(TEXT), coded.indices.to_numpy()
        if options.missing and (is_declared := are_among(self._texts, options.missing)).any():
            findings.declared_blanks.extend([] if self._texts.null_count else [name])
            self._texts = pc.if_else(is_declared, None, self._texts)

    def typed(self) -> pa.Array:
        texts, is_kept = self._texts, self._name in self._options.text
        if not is_kept and (typed := self._plain_numbers(texts)) is not None:
            return typed
        # A marker such as `NA` is a blank among values. Among words it may be a region.
        filled = pc.if_else(are_among(texts, BLANK_MARKERS), None, texts)
        present = filled.drop_null()
        sample = present[:: len(present) // _SAMPLE + 1].to_pylist()
        if any(map(decimal_marks, sample)) and (typed := self._numbers(filled, is_kept)):
            return typed
        if not is_kept and len(present) and are_among(present, ["true", "false"]).all():
            truths = pc.equal(pc.ascii_lower(filled), "true").take(self._positions)
            return truths.cast(pa.float64()) if truths.null_count else truths
        has_dates = not is_kept and any(re.match(DATE_PATTERN, text) for text in sample)
        if has_dates and (typed := self._dates(filled)):
            return typed
        self._note("blank_markers", flags(pc.is_in(texts, pa.array(USUAL_BLANKS, TEXT))))
        return self._as_text(texts)

    def _plain_numbers(self, texts: pa.Array) -> pa.Array | None:
        """Most columns need no closer look: they have no mark, or one that shows itself often."""
        for decimal in self._options.decimal or ".,":
            if (values := plain_numbers(texts, decimal)) is not None:
                marked = texts.filter(pc.match_substring(texts, decimal))[:_SAMPLE].to_pylist()
                if 2 * sum(decimal_marks(text) == decimal for text in marked) > len(marked) > 3:
                    return self._values_or_codes(texts, values)
                return None if marked else self._values_or_codes(texts, values)
        return None

    def _numbers(self, texts: pa.Array, is_kept: bool) -> pa.Array | None:
        """None unless most cells are numbers."""
        if not is_kept and (typed := self._plain_numbers(texts)) is not None:
            return typed
        readings, is_filled = Readings.of(texts), flags(texts.is_valid())
        if not self._are_most(readings.under_either, is_filled):
            return None
        if is_kept:
            return self._as_text(texts)
        decimal = self._options.decimal or readings.decimal or self._dialect.decimal
        is_number = readings.under(decimal)
        is_stray = is_filled & (~is_number | self._only_look_like_amounts(texts, decimal))
        if is_stray.any():
            self._doubt_stray("A finite number", is_stray)
            return self._as_text(texts)
        if not self._options.decimal:
            self._refuse_two_ways(texts, readings)
        is_dressed = matches(texts, rf"[^-+−0-9a-zA-Z{decimal}]|\d-$")
        plain = respell(texts, decimal)
        self._note("number_format", is_dressed)
        return self._values_or_codes(plain, plain.cast(pa.float64()).to_numpy(False))

    def _only_look_like_amounts(self, texts: pa.Array, decimal: str) -> Array:
        """The grade 2-, the code (1) and the picks 101 102 are amounts only among others.

        A column of amounts has one currency at most.
        """
        signs = pc.extract_regex(texts, f"(?P<sign>{CURRENCY})").flatten()[0]
        if len(currencies := signs.drop_null().unique()) > 1:
            return flags(pc.not_equal(signs, currencies[0]))
        if len(currencies) or matches(texts, r"\d[.,'’\xa0]\d|%|^\(?\d\d?( \d{3})+\W?$").any():
            return np.zeros(len(texts), bool)
        return matches(texts, r"^\(|\d-$" if self._options.decimal else r"^\(|\d-$|\d \d")

    def _refuse_two_ways(self, texts: pa.Array, readings: Readings) -> None:
        """1,234 needs other values of its column to show the mark, or else the dialect."""
        usual, _, is_borne_out = self._dialect
        is_either = matches(texts, "[.,]") & readings.with_point & readings.with_comma
        is_telling, odd = readings.with_point ^ readings.with_comma, ""
        if is_telling.any():
            # One 45,00 among the like of 31,215 may be mistyped. No slip writes 0,125 or 1,234.5.
            is_few = is_telling.sum() <= min(1 + len(texts) // 50, (len(texts) - 1) / 2)
            is_meant = matches(texts.filter(is_telling), r"^\D*0[.,]|[.,].*[.,]|\d{4}").any()
            if readings.decimal == usual or not is_few or is_meant:
                return
            odd = f" Is {self._first(is_telling)} mistyped?"
        elif is_borne_out and not self._seem_grouped(texts):
            is_either &= ~matches(texts, re.escape(usual))
        if is_either.any():
            raise InputError(
                f"{self._first(is_either)} reads two ways: with a decimal mark, or with a "
                f"thousands separator.{odd} Set the reading option `decimal` to '.' or ',', "
                "or write the numbers plainly."
            )

    def _seem_grouped(self, texts: pa.Array) -> bool:
        """No format of decimals writes 750 beside 1.000, and prices seldom have three places."""
        grouped = r"\.\d\d0$" if self._dialect.is_fixed else r"[.,]"
        is_beside_whole = matches(texts, r"^\d+$").any() and matches(texts, grouped).any()
        return bool(is_beside_whole or matches(texts, CURRENCY).any())

    def _values_or_codes(self, plain: pa.Array, values: Array) -> pa.Array:
        if not self._note("codes", _telling_codes(plain, values)):
            return pa.array(values[self._positions])
        plain = pc.replace_substring(plain, ",", ".")
        return self._as_text(pc.replace_substring_regex(plain, r"(\d)\.0*$", r"\1"))  # 2.0 is 2

    def _dates(self, texts: pa.Array) -> pa.Array | None:
        """None unless most cells are dates."""
        is_filled = flags(texts.is_valid())
        readings = date_readings(texts, self._options.date_order)
        fewest = min(readings.values(), key=lambda dates: np.isnat(dates).sum())
        if not self._are_most(~np.isnat(fewest), is_filled):
            return None
        if (is_stray := is_filled & np.isnat(fewest)).any():
            self._doubt_stray("A date", is_stray)
            return self._as_text(texts)
        whole = {
            at: dates for at, dates in readings.items() if not np.isnat(dates[is_filled]).any()
        }
        differs = np.any([is_filled & (dates != fewest) for dates in whole.values()], axis=0)
        if not self._note("date_order", differs):
            return pa.array(fewest[self._positions], from_pandas=True)
        self._findings.doubts[self._name] = (
            f"The date {self._first(differs)} reads two ways, and no other date in the column "
            "shows which number is the day. Write it as in 2024-01-31, or set the reading option "
            f"`date_order` to {' or '.join(whole)}. {_AS_CATEGORIES}"
        )
        return self._as_text(texts)

    def _doubt_stray(self, needed: str, is_stray: Array) -> None:
        self._note("stray_text", is_stray)
        row = int(is_stray[self._positions].argmax())
        self._findings.doubts[self._name] = (
            f"{needed} is needed in {cell(self._name, row)}, which holds {self._text_in(row)!r}. "
            "Correct the cell, or if it means no value, list it in the reading option `missing`. "
            + _AS_CATEGORIES
        )

    def _as_text(self, texts: pa.Array) -> pa.DictionaryArray:
        positions = self._positions.astype(np.min_scalar_type(-len(texts)))
        is_blank = flags(texts.is_null())[positions] if texts.null_count else None
        return pa.DictionaryArray.from_arrays(positions, texts, mask=is_blank, safe=False)

    def _are_most(self, is_meant: Array, is_filled: Array) -> bool:
        return bool(2 * is_meant[self._positions].sum() >= is_filled[self._positions].sum())

    def _note(self, code: str, is_meant: Array) -> bool:
        """Whether any text is flagged. The first is then listed in the note with this code."""
        if is_meant.any():
            self._findings.places[code].append(self._first(is_meant))
        return bool(is_meant.any())

    def _first(self, is_meant: Array) -> str:
        row = int(is_meant[self._positions].argmax())
        return f"{self._text_in(row)!r} in {cell(self._name, row)}"

    def _text_in(self, row: int) -> str:
        return str(self._texts[int(self._positions[row])])[:60]


def _telling_codes(texts: pa.Array, values: Array) -> Array:
    """Which of these plainly written numbers would be spoilt if they were read as such.

    Those are 007, ids too long for a float, and 1.10 beside 1.1. A negative fraction marks a
    column of quantities, but -99 may be a code for no answer.
    """
    is_fraction = values > np.floor(values)
    if (values[is_fraction] < 0).any():
        return np.zeros(len(texts), bool)
    is_telling = flags(pc.starts_with(texts, "0")) & (values >= 1)
    is_telling |= flags(pc.starts_with(texts, "00"))
    if not is_fraction.any() and (np.abs(values) >= 10**_EXACT_DIGITS).any():
        is_telling |= matches(texts, r"^[-+]?\d{16,}$")
    is_short = is_fraction & (pc.binary_length(texts).fill_null(0).to_numpy() <= _EXACT_DIGITS)
    is_padded = is_short & flags(pc.ends_with(texts, "0"))
    if is_padded.any() and not matches(texts, "[eE+]").any():
        is_telling |= is_padded & np.isin(values, values[is_short & ~is_padded])
    return is_telling
