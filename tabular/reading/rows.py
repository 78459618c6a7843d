"""Which of the rows below a header are data.

A row is left out unasked only when it cannot be data. Any other row in doubt is refused, with the
value of `skip_rows` for each reading.
"""

import itertools
import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.messages import InputError, Note
from tabular.reading.body import Body
from tabular.reading.header import Row, quoted
from tabular.reading.markers import kind_of
from tabular.reading.numbers import flags
from tabular.reading.options import NONE, ReadOptions, as_skip_rows
from tabular.reading.totals import ends_in_total, possible_summaries

MOST_FOOTNOTES = 20

_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle|base) ?:|[*#©]")
_LEFT_OUT = {
    "label_rows": "the survey tool's further headings",
    "repeated_header": "headings that come again",
    "footer_rows": "what is below the table",
    "total_row": "the total that every numeric column confirms",
}


def data_rows(
    body: Body, options: ReadOptions, blank_lines: Callable[[], list[int]]
) -> tuple[Body, list[Note]]:
    """`blank_lines` reads the file again, to tell empty lines from rows of empty cells."""
    is_empty = body.where_all(lambda _, cells: flags(cells.is_null()))
    has_ids = not is_empty.any() or _has_required_column(body.only(~is_empty))
    certain, doubtful = _verdicts(body.only(~is_empty), has_ids)
    if options.skip_rows == NONE:
        certain, doubtful = {}, []
    left_out = np.sort(np.fromiter(itertools.chain(*certain.values()), int))
    is_kept = ~np.isin(body.numbers, left_out) & ~options.skips(body.numbers)
    _refuse_ragged(body, left_out, is_kept & ~is_empty)
    if doubtful and options.skip_rows is None:
        raise InputError(
            f"{_shown(body, doubtful)}, may be a heading, a total or a remark. To leave out the "
            f"rows in doubt, set the option `skip_rows` to {as_skip_rows(np.unique(doubtful))}. "
            f"If they are data, set it to {as_skip_rows(left_out)}."
            + (" If one holds the names, set `header_row`." if body.numbers[0] in doubtful else "")
        )
    notes = [
        Note(code=code, message=f"Left out {_LEFT_OUT[code]}. {_shown(body, numbers)}.")
        for code, numbers in certain.items()
        if numbers
    ]
    if kept := body.numbers[is_kept & np.isin(body.numbers, doubtful)].tolist():
        message = f"{_shown(body, kept)}, may not be data, but `skip_rows` keeps such rows."
        notes.append(Note(code="doubtful_rows", message=message))

    is_empty &= is_kept
    last = np.flatnonzero(is_kept & ~is_empty).max(initial=-1)
    if last < 0:
        raise InputError("The file has a header but no data rows. Check the export.")
    if not has_ids:  # where only ticks are recorded, an empty row may be somebody who ticked none
        is_margin = (body.numbers > body.numbers[last]) & bool(certain.get("footer_rows"))
        is_empty &= is_margin | np.isin(body.numbers, blank_lines() if body.width > 1 else [])
    elif inside := np.count_nonzero(is_empty[:last]):
        message = f"Left out empty rows ({inside:,}); data rows are counted without them."
        notes.append(Note(code="empty_rows", message=message))
    return body.only(is_kept & ~is_empty), notes


def _verdicts(body: Body, has_ids: bool) -> tuple[dict[str, list[int]], list[int]]:
    """The numbers of the rows that cannot be data, by their note's code, and of those in doubt."""
    certain = {"label_rows": [number for number in body.headings if number > body.header_number]}
    body = body.without(certain["label_rows"])
    certain["repeated_header"], doubtful = _repeated_headings(body)
    certain["footer_rows"], remarks = _footnotes(body.without(certain["repeated_header"]), has_ids)
    body = body.without([*certain["repeated_header"], *certain["footer_rows"], *doubtful, *remarks])
    descriptions = _descriptions(body)
    body = body.without(descriptions)
    certain["total_row"] = body.numbers[-1:].tolist() if ends_in_total(body) else []
    body = body.without(certain["total_row"])
    summaries = body.numbers[possible_summaries(body)].tolist()
    return certain, sorted([*doubtful, *remarks, *descriptions, *summaries])


def _shown(body: Body, numbers: list[int]) -> str:
    rows = [f"{number}, {quoted(body.row_numbered(number))}," for number in numbers[:3]]
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return ("Row " + " and row ".join(rows) + more).removesuffix(",")


def _has_required_column(body: Body) -> bool:
    """Whether some column, such as an id, shows that an empty row cannot be a respondent."""
    if body.shape.used == 1:  # of picks, perhaps
        return "number" in body.shape.kinds
    full = (cells for cells in body.table if len(cells) and not cells.null_count)
    return any(len(cells) == 1 or len(cells[:10_000].unique()) > 1 for cells in full)


def _refuse_ragged(body: Body, left_out: Array, is_data: Array) -> None:
    if ragged := [number for number in body.ragged if number not in left_out]:
        number, row = ragged[0], body.ragged[ragged[0]]
        place = f"data row {np.count_nonzero(is_data & (body.numbers < number)) + 1}"
        if any("\n" in text for text in row[-1:]):
            raise open_quote(place)
        raise InputError(
            f"The rows are ragged: {place}, {quoted(row)}, has {len(row):,} cells, but the header "
            f"has {body.width:,}. Give each row a cell for every column, and put quotes around "
            "text that holds the delimiter; or set the option `delimiter` or `header_row`; or "
            f"leave the row out by setting `skip_rows` to {number}."
        )


def open_quote(place: str) -> InputError:
    return InputError(
        f"A quote in {place} is never closed in its row, so that cell holds the rows after it. "
        'Remove the quote, or write it twice ("") inside a quoted cell.'
    )


def _repeated_headings(body: Body) -> tuple[list[int], list[int]]:
    """Where exports were put in one file. Boxes may be ticked by their names, though."""
    names = body.headings.get(body.header_number, [])
    is_repeat = body.equals(names) if "text" in map(kind_of, names) else np.zeros(0, bool)
    if not is_repeat.any():
        return [], []
    others = body.only(~is_repeat)
    unlike = [
        kind
        for name, kind, cells in zip(names, body.shape.kinds, others.table, strict=False)
        if kind_of(name) == "text" and cells.null_count < len(cells)
        if not pc.any(pc.equal(cells, name)).as_py()
    ]
    again = np.any([body.equals(row) for row in body.headings.values()], axis=0)
    titles = [number for number, row in body.ragged.items() if row in body.headings.values()]
    if "number" in unlike or "answer" in unlike:
        return sorted(body.numbers[again].tolist() + titles), []
    return [], body.numbers[again].tolist() if unlike else []


def _footnotes(body: Body, has_ids: bool) -> tuple[list[int], list[int]]:
    """Last rows of words alone. Two signs make them certain: a short line, a gap, the wording."""
    last = {int(body.numbers[at]): body.row(at) for at in range(len(body))[-MOST_FOOTNOTES - 1 :]}
    rows = sorted((last | body.ragged).items(), reverse=True)[: MOST_FOOTNOTES + 1]
    is_numbered = body.shape.kinds[body.start] == "number" and body.shape.used > 1
    remarks, certain, doubtful = [], 0, 0  # the last two count the remarks, from the end
    for (number, row), (above, _) in itertools.pairwise(rows):
        if not _is_remark(body, row):
            break
        remarks.append(number)
        text = "".join(row)
        is_no_value = is_numbered or _FOOTNOTE.match(text) or (has_ids and ": " in text)
        doubtful = len(remarks) if is_no_value or ": " in text else doubtful
        is_short = len(row) != body.width
        signs = bool(is_no_value) + (number > above + 1) + is_short
        certain = len(remarks) if signs > 1 else certain
    return remarks[:certain][::-1], remarks[certain:doubtful]


def _is_remark(body: Body, row: Row) -> bool:
    if len(row) != body.width:
        has_values = any(kind_of(text) in ("number", "answer") for text in row[1:])
        return kind_of(row[0]) == "text" and (not has_values or bool(_FOOTNOTE.match(row[0])))
    text = row[body.start]
    is_alone = kind_of(text) == "text" and sum(map(bool, row)) == 1
    return is_alone and pc.sum(pc.equal(body.table[body.start], text)).as_py() == 1


def _descriptions(body: Body) -> list[int]:
    """First rows with words above the numbers, or above the ids: question texts or units."""
    rows = [body.row(at) for at in range(min(len(body), 10))]
    found, has_numbers = [], "number" in body.shape.kinds
    for at, row in enumerate(rows[: min(len(rows) - 1, 3)]):
        has_digit = [any(map(str.isdigit, other[body.start])) for other in rows[at:]]
        is_words = len(row) > 2 and all(kind_of(text) == "text" for text in row)
        is_above_ids = is_words and not has_digit[0] and all(has_digit[1:]) and len(has_digit) > 3
        # Units, or a dash for none, may stand above only some columns, with no id beside them.
        filled = zip(row, body.shape.kinds, strict=True)
        kinds = {(kind_of(text), usual) for text, usual in filled if kind_of(text) != "blank"}
        is_units = kinds <= {("text", "number")} and not row[body.start] and has_numbers
        if not (is_above_ids or is_units or body.shape.is_labels(row)):
            break
        found.append(int(body.numbers[at]))
    return found
