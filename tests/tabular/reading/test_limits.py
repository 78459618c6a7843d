import gzip
import io
import json
import sys
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tabular.limits import MIB, Limits
from tabular.messages import InputError, LimitError
from tests.support.files import FORMS, as_statistics, as_zip, read

FRAME = pd.DataFrame(np.arange(60).reshape(20, 3) / 8 + 0.0625, columns=["a", "b", "c"])


@pytest.mark.parametrize("form", ["csv", "json records", "parquet", "xlsx"])
@pytest.mark.parametrize(("limit", "size"), [("max_rows", 20), ("max_columns", 3)])
def test_a_table_may_reach_a_limit_but_not_pass_it(form, limit, size):
    content = FORMS[form](FRAME)
    assert read(content, Limits(**{limit: size})).frame.shape == FRAME.shape
    with pytest.raises(LimitError, match=f"BAYESD_{limit.upper()}"):
        read(content, Limits(**{limit: size - 1}))


def assert_too_large_unpacked(content):
    with pytest.raises(LimitError, match="BAYESD_MAX_UNPACKED_BYTES"):
        read(content, Limits(max_unpacked_bytes=MIB))


def test_a_highly_packed_workbook_is_refused():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b"")
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 2 * MIB)
    assert_too_large_unpacked(file.getvalue())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_a_sheet_with_cells_far_apart_is_refused():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", 1)
    assert_too_large_unpacked(file.getvalue())


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(np.zeros(200_000)),
        pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 10_000]),
    ],
)
def test_highly_packed_parquet_is_refused(cells):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": cells}), file)
    assert len(file.getvalue()) < MIB / 10
    assert_too_large_unpacked(file.getvalue())


def test_text_that_grows_in_memory_is_refused():
    assert_too_large_unpacked("a,b\n" + "x,y\n" * 100_000)


@pytest.mark.parametrize(
    "content",
    [
        "x,comment\n1," + "word " * 1000 + "\n" + "2,\n" * 10_000,
        "a,b,c,d\n" + "1,0,0,1\n0,1,1,0\n" * 20_000,
    ],
    ids=["one long comment", "yes/no answers"],
)
def test_a_table_that_is_small_in_memory_is_not_refused(content):
    assert len(read(content, Limits(max_unpacked_bytes=MIB)).frame) == content.count("\n") - 1


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: as_zip({"a.csv": content})])
def test_a_highly_packed_archive_is_refused(pack):
    assert_too_large_unpacked(pack(b"a\n" + b"1" * 2 * MIB))


def test_highly_packed_spss_is_refused():
    frame = pd.DataFrame({"a": np.zeros(200_000)})
    assert_too_large_unpacked(as_statistics(frame, "sav", compress=True))


@pytest.mark.parametrize("form", ["csv", "json records", "parquet", "xlsx"])
def test_a_name_may_reach_its_limit_but_not_pass_it(form):
    assert read(FORMS[form](FRAME.add_suffix("x" * 999))).rows == 20
    with pytest.raises(LimitError, match="BAYESD_MAX_NAME_LENGTH"):
        read(FORMS[form](FRAME.add_suffix("x" * 1000)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([{f"k{at % 4999}": 1} for at in range(20_000)]), "BAYESD_MAX_JSON_BYTES"),
        ("[" + "[]," * 4_000_000 + "[]]", "mostly empty"),
        ("[" + "{ }, " * 2_000_000 + "{}]", "mostly empty"),
    ],
    ids=["different keys", "empty arrays", "empty objects"],
)
def test_json_that_would_swell_is_refused_before_it_does(content, cause):
    tracemalloc.start()
    try:
        with pytest.raises((InputError, LimitError), match=cause):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 100 * MIB
    finally:
        tracemalloc.stop()
