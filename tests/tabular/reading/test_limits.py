import io
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tabular.limits import MIB, Limits
from tabular.messages import LimitError
from tests.support.files import FORMS, read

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
        "a,b,c,d\n" + "1,0,0,1\n0,1,1,0\n" * 60_000,
    ],
    ids=["one long comment", "yes/no answers"],
)
def test_a_table_that_is_small_in_memory_is_not_refused(content):
    assert len(read(content, Limits(max_unpacked_bytes=MIB)).frame) == content.count("\n") - 1
