"""A clean table, whatever its labels and values, is read back whole or refused with a cause."""

import datetime
import re

import numpy as np
import pandas as pd
from hypothesis import assume, given, note, settings
from hypothesis import strategies as st

from tabular.messages import InputError
from tabular.reading.markers import BLANK_MARKERS
from tests.support.files import FORMS, read, rows_of

# Words that a reader might take for totals, headings, footnotes, numbers or delimiters.
WORDS = st.sampled_from(
    [
        *("Total", "Subtotal", "Grand Total", "Average", "Mean", "Max", "N", "All", "Summe"),
        *("Response", "Source: us", "Note: late", "* star", "refused", "Don't know", "None"),
        *("Yes", "No", "x", "id", "name", "a;b", "a, b", "a|b", 'the "best"', "two\nlines"),
        *("2-", "(1)", "101 102", "<0.5", "12 kg", "1.2.10", "Größe", "名前", "=1+1"),
    ]
)
LETTERS = st.text("abXY ,;.-'\"é", min_size=1, max_size=6).map(str.strip)
TEXTS = WORDS | LETTERS.filter(lambda text: text.lower() not in BLANK_MARKERS)
VALUES = [
    TEXTS,
    st.integers(0, 1),
    st.integers(-5, 30),
    st.sampled_from([-99, 999, 2023, 10**12]),
    st.integers(-9000, 9000).map(lambda number: number / 1000),
    st.floats(allow_nan=False, allow_infinity=False),
    st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)).map(pd.Timestamp),
]


@st.composite
def clean_tables(draw):
    """Each column is of one type and has a name of its own. No row is empty."""
    rows = draw(st.integers(1, 12))
    names = draw(st.lists(TEXTS, min_size=1, max_size=5, unique=True))
    cells = [draw(st.sampled_from(VALUES)) for _ in names]
    cells[1:] = [each | st.none() if draw(st.booleans()) else each for each in cells[1:]]
    columns = [draw(st.lists(each, min_size=rows, max_size=rows)) for each in cells]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@np.errstate(over="ignore")
def ends_in_its_sums(table):
    numbers = table.select_dtypes("number").dropna(axis=1, how="all").astype(float)
    agrees = np.isclose(numbers[:-1].sum(), numbers[-1:].sum(), rtol=1e-3, atol=0)
    claims = numbers[-1:].count().to_numpy() > 0
    return len(table) > 2 and claims.any() and agrees[claims].all()


def is_also_a_wider_table(content):
    """One column with a comma on every line has the very bytes of a clean file of two."""
    lines = content.splitlines()
    return any(all(mark in line for line in lines) for mark in (b",", b";", b"|"))


@settings(max_examples=500)
@given(clean_tables(), st.sampled_from(["csv", "tabs", "semicolons", "all quoted", "parquet"]))
def test_a_clean_table_is_read_back_whole_or_refused(table, form):
    assume(not ends_in_its_sums(table))
    content = FORMS[form](table)
    note(content)
    assume(len(table.columns) > 1 or not is_also_a_wider_table(content))
    try:
        frame = read(content).frame
    except InputError as error:
        cause = str(error)
    else:
        assert rows_of(frame) == rows_of(table)
        return
    assert form != "parquet"
    assert re.search("`(skip_rows|header_row|decimal|delimiter)`|A quote in", cause)
