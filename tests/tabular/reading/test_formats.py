"""SPSS, Stata, ODS and archives, and the order of categories."""

import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from tabular.messages import InputError
from tabular.reading.dataset import read_frame
from tests.support.files import as_statistics, as_xlsx, as_zip, note_codes, read, rows_of

FRAME = pd.DataFrame(
    {
        "dose": [1.25, 2.125, None],
        "town": ["Süd", None, "Ely"],
        "day": pd.to_datetime(["2024-02-01", "2024-01-02", None]).as_unit("us"),
    }
)
CODES = pd.DataFrame({"size": [3, 1, 2, 9], "age": [30, 41, 52, 9]})
LABELS = {"size": {1: "Small", 2: "Medium", 3: "Large", 9: "Refused"}, "age": {9: "Refused"}}

both_packages = pytest.mark.parametrize("suffix", ["sav", "dta"])


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: as_statistics(frame, "sav"),
        lambda frame: as_statistics(frame, "dta"),
        lambda frame: as_statistics(frame, "dta", version=12),
        lambda frame: as_xlsx(frame, engine="odf"),
        lambda frame: gzip.compress(frame.to_parquet()),
        lambda frame: as_zip({"table.xlsx": as_xlsx(frame)}),
    ],
    ids=["spss", "stata", "old stata", "ods", "parquet in gzip", "workbook in zip"],
)
def test_each_format_gives_the_table(write, request):
    frame = FRAME.replace("Süd", "Rye") if "old" in request.node.name else FRAME  # has no UTF-8
    assert_frame_equal(read(write(frame), decimal=",").frame, frame)


@both_packages
def test_value_labels_become_categories_in_their_codes_order(suffix):
    dataset = read(as_statistics(CODES, suffix, variable_value_labels=LABELS))
    sizes = dataset.frame["size"]
    assert sizes.tolist() == ["Large", "Small", "Medium", "Refused"]
    assert (sizes.cat.ordered, list(sizes.cat.categories)) == (False, [*LABELS["size"].values()])
    assert dataset.frame["age"].tolist() == [30, 41, 52, 9]
    assert "'age: 9 = Refused'" in dataset.notes[0].message


@pytest.mark.parametrize(
    ("declared", "missing"), [({"size": [9], "age": [9]}, []), (None, "9"), (None, "refused")]
)
def test_missing_values_are_blank_by_declaration_code_or_label(declared, missing):
    content = as_statistics(CODES, "sav", variable_value_labels=LABELS, missing_ranges=declared)
    dataset = read(content, missing=missing)
    assert (rows_of(dataset.frame)[-2:], note_codes(dataset)) == (
        [["Medium", 52], [None, None]],
        [],
    )
    sizes = dataset.frame["size"].cat
    assert (sizes.ordered, list(sizes.categories)) == (True, ["Small", "Medium", "Large"])


def test_a_scale_is_ordered_though_nobody_gave_one_of_its_answers():
    labels = {"grade": dict(enumerate("abcd")) | {9: "Refused"}}
    content = as_statistics(pd.DataFrame({"grade": [0, 1, 3]}), "sav", variable_value_labels=labels)
    assert read(content).frame["grade"].cat.ordered


def test_the_codes_can_be_kept():
    content = as_statistics(CODES, "sav", variable_value_labels=LABELS)
    assert rows_of(read(content, value_labels=False).frame) == rows_of(CODES)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_parquet_categorys_order_is_kept_and_stored(is_ordered):
    sizes = pd.Categorical(["M", "L", None, "S"] * 2, ["XS", "S", "M", "L"], ordered=is_ordered)
    dataset, file = read(pd.DataFrame({"size": sizes}).to_parquet(row_group_size=2)), io.BytesIO()
    dataset.write(file)
    assert dataset.columns[0].type == "category"
    assert_frame_equal(read_frame(file), pd.DataFrame({"size": sizes.remove_unused_categories()}))


def test_dates_and_categories_that_were_stored_as_text_stay_text():
    """As release 0.1.1 wrote them: dictionaries with blanks among their values, and no caveats."""
    texts, positions = pa.array(["2024-01-02", None], pa.large_string()), np.int8([0, 1])
    columns = {"day": (positions, texts), "x": (positions, [-99.0, np.nan])}
    arrays = {name: pa.DictionaryArray.from_arrays(*parts) for name, parts in columns.items()}
    table, file = pa.table(arrays, metadata={"rows": "2"}), io.BytesIO()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    expected = pd.DataFrame({"day": ["2024-01-02", None], "x": [-99, None]})
    assert_frame_equal(read_frame(file), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_zip({"a.csv": "a\n1\n", "b.csv": "b\n1\n"}), "one file, not 2: 'a.csv', 'b.csv'"),
        (gzip.compress(gzip.compress(b"a\n1\n")), "another archive"),
        (gzip.compress(b"a\n1\n" * 100)[:-12], "cannot be unpacked"),
        (as_statistics(CODES, "sav")[:-20], "SPSS or Stata"),
        (as_statistics(CODES, "dta")[:200], "SPSS or Stata"),
    ],
    ids=["two files", "nested", "short gzip", "short spss", "short stata"],
)
def test_a_file_that_cannot_be_opened_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
