import codecs
import csv
import io
import json
import os
import shutil
import subprocess
import tempfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from service.formats import FORMATS, write_workbook
from tabular.messages import LimitError

ODD_NAMES = [
    *["a, b", "x[1]", 'say "hi"', "it's", " padded ", "威士忌", "Größe", "🥃", "a/b", "a\\b"],
    *["two\nlines", "name", "chain", "row", "<script>", "$x_$", "<r>&</r>", "<r><t>x</t></r>"],
    *["_x0041_", "NA", "007", "a=b", "{=1+1}", "http://example.com", "a.b"],
]
FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1"]


def written(name, *frames):
    return b"".join(FORMATS[name].write(iter(frames)))


def read(name, *frames):
    """The header and the rows, by a reader that shares no code with the writer where one exists."""
    content = written(name, *frames)
    if name == "csv":
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    if name == "xlsx":
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    if name == "json":
        records = json.loads(content, parse_constant=pytest.fail)
    else:
        records = parquet.read_table(io.BytesIO(content)).to_pylist()
    return [list(records[0]), *(list(record.values()) for record in records)]


def numbers(rows):
    return [[None if cell in ("", None) else float(cell) for cell in row] for row in rows[1:]]


every_format = pytest.mark.parametrize("name", FORMATS)


@every_format
def test_names_come_back_unchanged_as_headers_and_as_cells(name):
    assert read(name, pd.DataFrame([ODD_NAMES], columns=ODD_NAMES)) == [ODD_NAMES, ODD_NAMES]


@every_format
@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_only_csv_marks_text_that_looks_like_a_formula(name, dtype):
    expected = ["'" + text for text in FORMULAS] if name == "csv" else FORMULAS
    assert read(name, pd.DataFrame([FORMULAS], columns=FORMULAS, dtype=dtype)) == [expected] * 2


def test_a_workbook_holds_no_formulas_or_links():
    texts = [*FORMULAS, *ODD_NAMES]
    content = written("xlsx", pd.DataFrame([texts], columns=texts))
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(content)).active for cell in row]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


@every_format
def test_floats_are_exactly_the_same_numbers(name):
    generator = np.random.default_rng(0)
    values = generator.standard_normal(300) * 10.0 ** generator.integers(-30, 30, 300)
    frame = pd.DataFrame({"double": values, "single": values.astype(np.float32), "whole": -3})
    assert numbers(read(name, frame)) == frame.to_numpy(float).tolist()


@every_format
@pytest.mark.parametrize("dtype", ["float32", "float64", "Float64"])
def test_undefined_statistics_are_null(name, dtype):
    frame = pd.DataFrame({"row": range(4), "x": pd.array([np.nan, np.inf, -np.inf, -0.5], dtype)})
    frame = frame.assign(item=None, term=pd.array([None] * 4, "str"))
    expected = [[row, x, None, None] for row, x in enumerate([None, None, None, -0.5])]
    assert numbers(read(name, frame)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("json", b'[{"n":1,"x":0.5,"is":true},{"n":null,"x":-2.5,"is":false}]'),
        ("csv", codecs.BOM_UTF8 + b'"n","x","is"\n1,0.5,true\n,-2.5,false\n'),
    ],
)
def test_integers_and_booleans_keep_their_type_beside_nulls_and_floats(name, expected):
    frame = pd.DataFrame({"n": pd.array([1, None]), "x": [0.5, -2.5], "is": [True, False]})
    assert written(name, frame) == expected


@every_format
def test_many_frames_make_the_table_that_one_would(name):
    frame = pd.DataFrame({"draw": range(6), "item": [None, None, *"abcd"], "x": np.arange(6) / 7})
    frame = frame.astype({"item": object})
    assert read(name, frame[:0], frame[:2], frame[2:2], frame[2:]) == read(name, frame)


@pytest.mark.parametrize("name", ["json", "csv", "parquet"])
def test_a_long_frame_loses_no_row_between_its_slices(name):
    frame = pd.DataFrame(np.arange(600_000.0).reshape(-1, 30)).add_prefix("x")
    reader = getattr(pd, f"read_{name}")
    assert np.array_equal(reader(io.BytesIO(written(name, frame))), frame)


@pytest.mark.parametrize("rows", [0, 21])
def test_wide_frames_become_one_parquet_row_group(rows):
    frame = pd.DataFrame(np.random.default_rng(0).random((rows, 150), np.float32)).add_prefix("x")
    frame = frame.mask(frame < 0.1).assign(draw=np.arange(rows), item=pd.array(["a"] * rows, "str"))
    content = io.BytesIO(written("parquet", frame[:5], frame[5:6], frame[6:]))
    assert parquet.read_metadata(content).num_row_groups == 1
    pd.testing.assert_frame_equal(pd.read_parquet(content), frame, check_exact=True)


def test_an_empty_table_keeps_its_header():
    frame = pd.DataFrame(columns=["item", "mean"])
    assert written("json", frame) == b"[]"
    assert read("csv", frame) == read("xlsx", frame) == [["item", "mean"]]
    assert list(pd.read_parquet(io.BytesIO(written("parquet", frame)))) == ["item", "mean"]


@pytest.mark.parametrize("name", ["json", "csv"])
def test_text_is_sent_before_the_last_frame_is_made(name):
    frames = iter([pd.DataFrame({"x": [1.5]})] * 3)
    assert any(b"1.5" in chunk for chunk in FORMATS[name].write(frames))
    assert len(list(frames)) == 2


def test_pandas_reads_the_first_name_of_a_csv():
    content = written("csv", pd.DataFrame({"parameter": ["Größe"], "mean": [-1.5]}))
    assert pd.read_csv(io.BytesIO(content)).to_dict("list") == {
        "parameter": ["Größe"],
        "mean": [-1.5],
    }


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_reads_the_first_name_of_a_csv(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(written("csv", pd.DataFrame({"parameter": ["Größe"], "mean": [-1.5]})))
    script = "t <- read.csv(commandArgs(TRUE)); cat(names(t), t$parameter, 2 * t$mean)"
    output = subprocess.check_output(
        ["Rscript", "-e", script, path], env=os.environ | {"LC_ALL": "C.UTF-8"}
    )
    assert output.decode() == "parameter mean Größe -3"


def test_a_workbook_has_a_sheet_for_each_table():
    tables = {"summary": pd.DataFrame({"x": [0.5]}), "rates": pd.DataFrame({"is": [True]})}
    sheets = pd.read_excel(io.BytesIO(b"".join(write_workbook(tables))), None, engine="openpyxl")
    assert list(sheets) == list(tables)
    assert all(sheets[name].equals(tables[name]) for name in tables)


@pytest.mark.parametrize("shape", [(2**20, 1), (1, 2**14 + 1), (10_000, 10_000)])
def test_a_table_too_large_for_a_sheet_is_refused_before_any_byte(shape):
    frame = pd.DataFrame(np.broadcast_to(0.0, shape), copy=False).add_prefix("x")
    with pytest.raises(LimitError, match="format=csv"):
        FORMATS["xlsx"].check_size(*shape)
    with pytest.raises(LimitError, match=f"{shape[0]:,} rows"):
        next(FORMATS["xlsx"].write([frame]))
    FORMATS["csv"].check_size(*shape)


def test_text_too_long_for_a_cell_is_refused_and_not_cut():
    with pytest.raises(LimitError, match="40,000 characters"):
        written("xlsx", pd.DataFrame({"item": ["x" * 40_000]}))


@pytest.mark.parametrize("name", ["xlsx", "parquet"])
def test_an_abandoned_download_leaves_no_file(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    chunks = FORMATS[name].write([pd.DataFrame({"x": [1.5]})])
    assert next(chunks)
    chunks.close()
    assert not list(tmp_path.iterdir())
