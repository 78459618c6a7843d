"""A large file is parsed in spans, on several threads, and reads just as it would in one piece."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tabular.reading import batches
from tests.support.files import TEXT_FORMS, note_codes, read

GENERATOR = np.random.default_rng(0)
ROWS = 1500
FRAME = pd.DataFrame(
    {
        "id": np.arange(ROWS) + 100,
        "weight": np.where(GENERATOR.random(ROWS) < 0.05, np.nan, GENERATOR.normal(size=ROWS)),
        "tea": GENERATOR.integers(0, 2, ROWS),
        "region": GENERATOR.choice(["Süd", "a, b", 'the "best"'], ROWS),
    }
)


def in_spans(size):
    return mock.patch.object(batches, "SPAN_BYTES", size)


def outcome(content, **options):
    try:
        dataset = read(content, **options)
    except InputError as error:
        return str(error)
    return dataset.frame.to_csv(), dataset.columns, dataset.notes


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_every_form_reads_the_same_in_spans(form):
    with in_spans(4000):
        assert_frame_equal(
            read(TEXT_FORMS[form](FRAME)).frame, FRAME, check_dtype=False, rtol=0, atol=0
        )


def test_a_clean_file_is_not_read_again_in_one_stream():
    with in_spans(4000), mock.patch("tabular.reading.body._in_one_stream") as one_stream:
        assert len(read(TEXT_FORMS["all quoted"](FRAME)).frame) == ROWS
    one_stream.assert_not_called()


CELLS = ["1", "", "tea", '5" pot', '"a,b"', '"\n"', '"x\n2,y"', '"x\n2,y,z\n"', '"say ""\n"""', '"']


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), min_size=1, max_size=8),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 40),
)
def test_a_cut_inside_a_quoted_cell_changes_nothing(rows, line_end, size):
    lines = [f"{number},{','.join(row)}" for number, row in enumerate(rows)]
    content = "\n".join(["id,a,b", *lines, ""]).replace("\n", line_end)
    with in_spans(size):
        cut = outcome(content, header_row=1, delimiter=",")
    assert cut == outcome(content, header_row=1, delimiter=",")


@pytest.mark.parametrize(
    "late_row",
    ["7,oops,1,x", "7,1.5,maybe,x", "7.5,1,1,x", "7,NA,NA,NA", ",,,", "7,1", "Source: us"],
)
def test_a_surprise_in_a_late_span_reads_the_same(late_row):
    head, _, body = FRAME.to_csv(index=False).partition("\n")
    content = f"{head}\n{body * 12}{late_row}\n"
    with in_spans(100_000):
        cut = outcome(content)
    assert cut == outcome(content)


def test_codes_are_found_however_late_they_come():
    rows = "".join(f"{number / 7},1.{number % 9 + 1},{number % 50}\n" for number in range(40_000))
    with in_spans(100_000):
        dataset = read(f"y,version,shop\n{rows}0.5,1.10,007\n")
    assert dataset.frame.iloc[-1].tolist() == [0.5, "1.10", "007"]
    assert note_codes(dataset) == ["codes"]


def test_a_column_of_measurements_can_be_kept_as_text():
    with in_spans(4000):
        frame = read(FRAME.to_csv(index=False), text="id").frame
    assert frame["id"].tolist() == [str(number) for number in FRAME["id"]]


def test_a_limit_holds_across_spans():
    with in_spans(4000), pytest.raises(LimitError, match="BAYESD_MAX_ROWS"):
        read(FRAME.to_csv(index=False), Limits(max_rows=ROWS - 1))


def test_codes_in_a_wide_file_are_not_taken_for_measurements():
    ticks = ",1" * 4000
    rows = "".join(f"{zip_code:05}{ticks}\n" for zip_code in range(10_600, 9_998, -1))
    names = ",".join(f"q{number}" for number in range(4001))
    with in_spans(100_000):
        assert read(f"{names}\n{rows}").frame["q0"].iloc[-1] == "09999"
