import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tabular.reading.dataset import read_frame
from tabular.reading.inline import read_inline
from tests.support.files import FORMS, TEXT_FORMS, WORKBOOK_FORMS, read

NAMES = ["Café", "a, b", 'say "hi"', "name", "row", "=1+1", "<script>", "$x_$", "q[1]", "x", "n;m"]
WORDS = ["None", "Süd", "a, b", 'the "best"', "one;two", "tea", "€ zone", "tab\there"]
CELLS = [
    st.integers(0, 1),
    st.integers(-(10**12), 10**12),
    # A float such as 1.234 reads two ways if nothing beside it shows the decimal mark.
    st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: f"{x}"[-4:-3] != "."),
    st.sampled_from([0.25, -3.5, 1e-7, np.nan]),
    st.sampled_from(["Yes", "No", None]),
    st.sampled_from(WORDS),
    st.booleans(),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 12))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True))
    columns = {
        name: draw(st.lists(draw(st.sampled_from(CELLS)), min_size=rows, max_size=rows))
        for name in names
    }
    return pd.DataFrame({"id": range(101, 101 + rows), **columns})


def assert_same_cells(actual, expected):
    assert list(actual.columns) == list(expected.columns)
    for name in expected:
        assert actual[name].isna().tolist() == expected[name].isna().tolist()
        assert actual[name].dropna().tolist() == expected[name].dropna().tolist()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("example", ["scotch.csv", "line.csv"])
def test_every_form_gives_the_same_frame(examples, example, form):
    frame = read((examples / example).read_bytes()).frame
    if form.startswith("xlsx"):  # its writer keeps 16 digits
        frame = frame.round(12)
    assert_frame_equal(read(FORMS[form](frame)).frame, frame, check_exact=True)


def test_floats_are_parsed_exactly(examples):
    text = (examples / "line.csv").read_text()
    expected = [[float(cell) for cell in line.split(",")] for line in text.split()[1:]]
    assert read(text).frame.to_numpy().tolist() == expected


@settings(max_examples=150)
@given(tables(), st.sampled_from(list(TEXT_FORMS)))
def test_a_table_in_any_form_reads_back_equal(table, form):
    assert_same_cells(read(FORMS[form](table)).frame, table)


@settings(max_examples=10)
@given(tables())
def test_a_table_in_a_workbook_reads_back_equal(table):
    assert_same_cells(read(FORMS["xls with a cover"](table)).frame, table)


@given(tables())
def test_the_stored_form_reads_back_exactly(table):
    assert_stored_exactly(read_inline(table.to_dict("list"), Limits()))


@pytest.mark.parametrize("data", [[{}], [{}, {}], {"a": [1], "a.b": ["c"], "": [None]}])
def test_the_stored_form_keeps_odd_tables(data):
    assert_stored_exactly(read_inline(data, Limits()))


def assert_stored_exactly(dataset):
    file = io.BytesIO()
    dataset.write(file)
    file.seek(0)
    assert_frame_equal(read_frame(file), dataset.frame, check_exact=True)


@st.composite
def damaged_files(draw, forms):
    content = bytearray(FORMS[draw(st.sampled_from(list(forms)))](draw(tables())))
    junk = st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b";", b"\r", b"\xff" * 4])
    for _ in range(draw(st.integers(1, 4))):
        start, patch = int(draw(st.floats(0, 1)) * len(content)), draw(junk)
        content[start : start + draw(st.sampled_from([len(patch), 0, 7, 10**6]))] = patch
    return bytes(content)


def assert_read_or_refused(content):
    try:
        dataset = read(content)
    except (InputError, LimitError):
        return
    frame = dataset.frame
    assert len(frame) > 0
    assert frame.columns.is_unique
    assert all(kind.kind in "ifbM" or kind in ("str", "category") for kind in frame.dtypes)
    assert_stored_exactly(dataset)


@settings(max_examples=150)
@given(damaged_files(TEXT_FORMS) | st.binary() | st.text(',;\t"\n\r 10.ax-').map(str.encode))
def test_damaged_bytes_are_read_or_refused(content):
    assert_read_or_refused(content)


@settings(max_examples=20)
@given(damaged_files(WORKBOOK_FORMS))
def test_damaged_workbooks_are_read_or_refused(content):
    assert_read_or_refused(content)
