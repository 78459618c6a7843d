"""The ways people write yes and no, in one column and across the boxes of a question."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sampler.probit.posterior import MISSING
from sampler.protocol import Array
from tabular.messages import InputError, cell
from tabular.reading.markers import BLANK_MARKERS, CHECK_MARKS, NO_WORDS, UNTICKED, YES_WORDS, plain

STRAY = -2  # neither yes, no nor blank

# With very few rows, an id is 0 or 1 as often as not. Nameless columns are called column1, ...
ID_NAME = re.compile(r"_.*|row|index|column\d+|(.*[\W_])?id", re.IGNORECASE)

_WORDS = (
    dict.fromkeys(YES_WORDS, 1) | dict.fromkeys(NO_WORDS, 0) | dict.fromkeys(BLANK_MARKERS, MISSING)
)
_ZERO_OR_ONE = re.compile(r"0*([01])([.,]0*)?")

# A column with more different texts than this is free text, and is not worth spelling out.
_MOST_SPELLINGS = 1000


def letters(text: str) -> str:
    """Only the letters and digits, as in a name that a statistics package has made safe."""
    return re.sub(r"[\W_]", "", plain(text))


def as_text(value: Any) -> str:
    """A cell as it was typed: 3, not 3.0."""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


class Spelled(NamedTuple):
    """A column read as answers."""

    name: str
    cells: pd.Series
    codes: Array  # int8: 1, 0, MISSING or STRAY
    labels: frozenset[str] = frozenset()  # plain texts that stand for the option, and so for yes

    def has(self, code: int) -> bool:
        return bool((self.codes == code).any())

    def spellings(self, code: int) -> set[str]:
        """How the cells with this code are written; a sample, if in very many ways."""
        distinct = self.cells[self.codes == code].unique()[:_MOST_SPELLINGS]
        return {plain(as_text(value)) for value in distinct}

    def with_any_label(self) -> "Spelled":
        """Read one repeated text among blanks as a tick, although the column's name differs."""
        is_tick = (
            self.has(STRAY)
            and self.has(MISSING)
            and self.codes.max() < 0
            and self.cells.dtype == "str"
            and len(self.spellings(STRAY)) == 1
        )
        return self._strays_as_ticks() if is_tick else self

    def _strays_as_ticks(self) -> "Spelled":
        codes = np.where(self.codes == STRAY, np.int8(1), self.codes)
        return self._replace(codes=codes, labels=frozenset(self.spellings(STRAY)))

    def refuse_strays(self, advice: str = "") -> None:
        if not self.has(STRAY):
            return
        position = int(np.argmax(self.codes == STRAY))
        value = as_text(self.cells.iloc[position])
        way_out = (
            "Correct it to 1 or 0 (or yes or no); if it means no answer, list it in the reading "
            "option `missing`."
        )
        scale = sorted(
            int(text) for text in self.spellings(STRAY) if re.fullmatch("[2-9]|10", text)
        )
        if len(scale) > 1 and scale[1] == scale[0] + 1 < 8:
            lowest = 0 if self.has(0) else 1 if self.has(1) else scale[0]
            way_out = (
                f"The column seems to hold ratings from {lowest} to {scale[-1]}: recode it 1/0, "
                "such as 1 for the top ratings."
            )
        elif value == "2" and not self.has(0):
            way_out = "The column seems coded 1/2, which doesn't say which is yes: recode it 1/0."
        raise InputError(
            f"{value[:80]!r} in {cell(self.name, position)} is neither yes nor no. "
            f"{way_out} {advice}".strip()
        )


def spell(name: str, cells: pd.Series, labels: frozenset[str] = frozenset()) -> Spelled:
    """Read a column as answers. Its own name is a tick, and so are any `labels`."""
    if cells.dtype.kind == "M":  # dates
        return Spelled(name, cells, np.where(cells.isna(), MISSING, STRAY).astype(np.int8))
    if pd.api.types.is_numeric_dtype(cells):
        return _spell_numbers(name, cells, labels)
    return _spell_text(name, cells.astype("str"), labels)


def _spell_numbers(name: str, cells: pd.Series, labels: frozenset[str]) -> Spelled:
    values = cells.to_numpy()
    codes = (values == 1).view(np.int8)
    others = values != codes
    if not others.any():
        return Spelled(name, cells, codes)
    codes[others] = np.where(np.isnan(values[others]), MISSING, STRAY)
    column = Spelled(name, cells, codes)
    # Survey tools that export codes tick the column Q1_3 with a 3.
    code = re.search(r"\D(\d{1,4})$", name) if labels or column.has(MISSING) else None
    ticks = labels | {str(int(code[1]))} if code else labels
    if ticks and column.has(STRAY) and not column.has(0) and not column.has(1):
        strays = column.spellings(STRAY)
        return column._strays_as_ticks() if len(strays) == 1 and strays <= ticks else column
    return column


def _spell_text(name: str, cells: pd.Series, labels: frozenset[str]) -> Spelled:
    positions, distinct = cells.factorize()
    meanings = np.full(len(distinct) + 1, STRAY, np.int8)
    meanings[-1] = MISSING  # a blank's position is -1
    seen = set()
    texts = list(map(str, distinct[:_MOST_SPELLINGS].tolist()))
    has_checks = not CHECK_MARKS.isdisjoint(texts)
    for index, text in enumerate(texts):
        is_cross = has_checks and text in ("x", "X")  # which may then mean no
        meanings[index] = STRAY if is_cross else _meaning(plain(text))
        if plain(text) in labels or (meanings[index] == STRAY and is_label(text, name)):
            meanings[index] = 1
            seen.add(plain(text))
        elif plain(text).removeprefix("not ") in labels:
            meanings[index] = 0
    return Spelled(name, cells, meanings[positions], frozenset(seen))


def _meaning(text: str) -> int:
    number = _ZERO_OR_ONE.fullmatch(text)
    return int(number[1]) if number else _WORDS.get(text, STRAY)


def is_label(text: str, name: str) -> bool:
    """Whether a column's name is this text, or ends in it as `Which drinks? - Tea` does."""
    label = letters(text)
    if not label:
        return plain(text) == plain(name)
    ends = (name[found.end() :] for found in re.finditer(r"^|[\W_]+", name))
    return letters(name) == label or (not label.isdigit() and label in map(letters, ends))


def spell_boxes(frame: pd.DataFrame, names: list[str]) -> list[Spelled]:
    columns = _with_numbers([spell(name, frame[name]) for name in names])
    return _with_labels_beside_unticked(_with_wordlike_labels(columns))


def _with_labels_beside_unticked(columns: list[Spelled]) -> list[Spelled]:
    """The one text beside `Not selected`, or `Tea` beside `Not Tea`, is the option's label.

    That is not so if other boxes say `Selected`.
    """
    boxes = []
    for column in columns:
        if column.cells.dtype == "str" and column.has(STRAY):
            texts = column.spellings(STRAY) | column.spellings(0) | column.spellings(1)
            label, *others = sorted(texts, key=lambda text: (text in UNTICKED, len(text)))
            is_pair = len(others) == 1 and others[0] in {*UNTICKED, f"not {label}"}
            if is_pair and not any(_is_ticked_by_word(each, others[0]) for each in columns):
                column = spell(column.name, column.cells, frozenset({label}))
        boxes.append(column)
    return boxes


def _is_ticked_by_word(column: Spelled, no: str) -> bool:
    return column.has(0) and column.has(1) and not column.labels and no in column.spellings(0)


def _with_numbers(columns: list[Spelled]) -> list[Spelled]:
    """Some tools tick a question's first box with a 1, its second with a 2, and so on."""
    boxes, number = [], 0
    for column in columns:
        is_next = number > 0 and column.cells.dtype != "str" and column.codes.max() < 0
        if is_next and (number > 1 or column.has(MISSING)):
            column = spell(column.name, column.cells, frozenset({str(number + 1)}))
        if column.has(STRAY) or column.has(0):
            number = 0
        else:
            number = number + 1 if is_next or not column.has(1) else 1
        boxes.append(column)
    return boxes


def _with_wordlike_labels(columns: list[Spelled]) -> list[Spelled]:
    """`N/A` or `No` among blanks is a tick, if the other boxes show that labels are ticks."""
    if not any(map(_seems_unpicked, columns)):
        return columns
    relabelled = (column.with_any_label() for column in columns)
    boxes = [box for box in relabelled if box.labels and not box.has(STRAY)]
    if not boxes:
        return columns
    blanks = {text for box in boxes for text in box.spellings(MISSING)}
    questions = {_question(box.name) for box in boxes}
    return [_ticked(each, blanks, questions) if _seems_unpicked(each) else each for each in columns]


def _seems_unpicked(column: Spelled) -> bool:
    return column.cells.dtype == "str" and not column.has(1) and not column.has(STRAY)


def _question(name: str) -> str:
    """What `Q5_1` and `Q5_2` share."""
    return name.rstrip("0123456789")


def _ticked(column: Spelled, blanks: set[str], questions: set[str]) -> Spelled:
    """`blanks` are the markers in the other boxes."""
    labels = {plain(text) for text in column.cells.dropna().unique()} - blanks
    if len(labels) != 1:
        return column
    (label,) = labels
    is_sibling = letters(label) == "na" and _question(column.name) in questions
    is_tick = is_sibling or is_label(label, column.name)
    return spell(column.name, column.cells, frozenset(labels)) if is_tick else column
