import datetime
import decimal

import pandas as pd
import pytest

from tabular.formula.design import build_design
from tabular.limits import Limits
from tabular.messages import InputError
from tabular.reading.inline import read_inline
from tests.support.files import as_xlsx, note_codes, read, rows_of


def column(cells, delimiter=";", **options):
    lines = [f'{number}{delimiter}"{cell}"' for number, cell in enumerate(cells)]
    return read("\n".join([f"id{delimiter}value", *lines]), **options)


def values(dataset):
    return [row[-1] for row in rows_of(dataset.frame)[1:]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["0,125", "2,000"], [0.125, 2]),
        (["1 234,5", "2\u00a0000"], [1234.5, 2000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["−9.451486344642783", "2.5-", "(3.5)", "+4"], [-9.451486344642783, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "4 $"], [1200.5, -3, 4]),
        (["$(1,200.00)", "$   5.50", "$ -", "- $"], [-1200, 5.5, 0, 0]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["1,5E-3", ",5"], [0.0015, 0.5]),
        (["1.5", "NA", "n/a", "#N/A", "", "-"], [1.5, None, None, None, None, None]),
        (["TRUE", "false", "NA"], [1, 0, None]),
        (["None", "Tea", ""], ["None", "Tea", None]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["1,3", "2", "1,2,4"], ["1,3", "2", "1,2,4"]),
        (["101,102", "7", "101,102,7"], ["101,102", "7", "101,102,7"]),
        (["101 102", "7", "101 7", "7 8"], ["101 102", "7", "101 7", "7 8"]),
        (["1,5", "2,2", "4, 5", "3,1"], ["1,5", "2,2", "4, 5", "3,1"]),
        (["2-", "1", "3-", "2"], ["2-", "1", "3-", "2"]),
        (["(1)", "(2)", "(1)"], ["(1)", "(2)", "(1)"]),
        (["101 102", "101 103", "102"], ["101 102", "101 103", "102"]),
        (["12 500", "101 103", "102"], [12500, 101103, 102]),
        (["$5", "€10", "¥1500", "$7"], ["$5", "€10", "¥1500", "$7"]),
        (["nan(1)", "2", "3"], ["nan(1)", "2", "3"]),
    ],
)
def test_cells_are_read_as_people_mean_them(cells, expected):
    assert values(column(cells)) == expected


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [(["1,234", "5"], ","), (["1,234", "5"], ";"), (["1.234", "5"], ";"), (["1.234", "5"], "\t")],
)
def test_a_number_that_reads_two_ways_needs_the_option(cells, delimiter):
    with pytest.raises(InputError, match=r"column 'value', data row 1 reads two ways.*`decimal`"):
        column(cells, delimiter)
    readings = {values(column(cells, delimiter, decimal=mark))[0] for mark in ".,"}
    assert readings == {1.234, 1234}


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_column_with_both_decimal_marks_is_not_guessed_at(options):
    cells = ["1,5", "3,5", "4,5", "2.125", "2.5"]
    dataset = column(cells, **options)
    assert (values(dataset), note_codes(dataset)) == (cells, ["stray_text"])
    with pytest.raises(InputError, match="number is needed in column 'value'"):
        build_design("id ~ value", dataset.frame, Limits(), response=True)


def test_a_workbooks_true_numbers_ignore_the_commas_in_its_text():
    frame = pd.DataFrame({"picks": ["1,3", "2", "1,2"], "w": [1.234, 2.345, 1e-05]})
    assert values(read(as_xlsx(frame))) == [1.234, 2.345, 1e-05]


def test_the_decimal_option_leaves_a_workbooks_true_numbers_alone():
    workbook = as_xlsx(pd.DataFrame({"a": [1, 2, 3, 4], "b": [2.125, 2.5, "1,5", "1.200"]}))
    assert values(read(workbook, decimal=",")) == [2.125, 2.5, 1.5, 1200]


def test_a_point_is_a_decimal_mark_where_that_is_usual():
    assert values(column(["1.234", "5"], ",")) == [1.234, 5]
    assert values(column(["1.234", "5.000"], "\t")) == [1.234, 5]


def test_a_dialect_that_the_numbers_bear_out_gives_the_decimal_mark():
    assert values(read("a;b\n0,5;1,234\n1;2,000\n")) == [1.234, 2]


@pytest.mark.parametrize("picks", ["101,2", "1,3", "131,5"])
def test_a_dose_is_not_read_by_the_commas_of_another_column(picks):
    assert values(read(f'picks,dose\n"{picks}",1.250\n"102,3",2.500\n')) == [1.25, 2.5]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_typed_numbers_are_never_guessed_at(options):
    doses = [decimal.Decimal("1.250"), decimal.Decimal("2.500")]
    frame = pd.DataFrame({"picks": ["101,2", "102,3"], "dose": doses})
    assert values(read(frame.to_parquet(), **options)) == [1.25, 2.5]
    assert values(read('{"dose": [1.125, "3"]}', **options)) == [1.125, 3]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('q,x\n"1,3","1,000"\n2,"2,000"\n', {}),
        ('q,x\n"101,3","1,000"\n2,"2,000"\n', {"text": "q"}),
        ("q\tx\n101,2\t1.250\n102,3\t2.500\n", {}),
        ("q;x\n0,5;1.234\n1;2.000\n", {}),
        ("q;x\n0.5;1,234\n1;2,000\n", {}),
        ('q,x\n0.5,"1,234"\n1,"2,000"\n', {}),
        ("day;x\n01.02;1.268\n15.02;2.500\n", {}),
        ("q,x\n1,750\n2,1.000\n", {}),
        ("q,x\n1,1.234 €\n2,2.345 €\n", {}),
        ('{"q": ["1,3", "2"], "x": ["1,000", "2,000"]}', {}),
        ('{"x": ["750", "1.000"]}', {}),
        ('q,x\n1.55,"31,215"\n2.75,"42,987"\n3.25,"45,00"\n', {}),
        ("q;x\n1,55;3.215\n2,75;2.987\n3,25;3.10\n", {}),
        ('q,x\n1,3.215\n2,2.987\n3,"3,1"\n4,3.456\n', {}),
        ("month;x\n01.2023;1.950\n02.2023;1.204\n", {}),
        ("rank;x\n1.;1.950\n2.;1.204\n", {}),
        ("code;x\n250.01;950\n401.9;1.204\n", {}),
        pytest.param("q,x\n" + "a,750\nb,20\n" * 200 + "c,1.250\n", {}, id="late"),
    ],
)
def test_weak_signs_of_the_decimal_mark_settle_nothing(text, options):
    with pytest.raises(InputError, match=r"column 'x'.*reads two ways"):
        read(text, **options)


def test_a_mistyped_cell_is_named_beside_the_one_that_it_makes_ambiguous():
    with pytest.raises(InputError, match="Is '45,00' in column 'value', data row 3 mistyped"):
        column(["31,215", "42,987", "45,00"], ",")


def test_text_among_a_workbooks_whole_numbers_may_hold_thousands():
    frame = pd.DataFrame({"w": [0.5, 1.25, 2.5], "x": [12750, "11.204", 13875]})
    with pytest.raises(InputError, match="reads two ways"):
        read(as_xlsx(frame))


def test_one_number_below_one_shows_the_mark_of_a_fixed_format():
    assert values(column(["1,250", "2,750", "0,125", "3,500"], "\t")) == [1.25, 2.75, 0.125, 3.5]


def test_a_final_minus_is_noted():
    assert note_codes(column(["19.35-", "19.4"])) == ["number_format"]


def test_a_stray_word_keeps_a_column_text_as_it_was_written():
    dataset = column(["1.200,5", "oops", "NA", "3,5"])
    assert values(dataset) == ["1.200,5", "oops", None, "3,5"]
    with pytest.raises(InputError, match=r"data row 2, which holds 'oops'.*`missing`"):
        build_design("id ~ value", dataset.frame, Limits(), response=True)
    assert "'oops' in column 'value', data row 2" in dataset.notes[0].message


def test_a_marker_among_words_stays_and_is_noted():
    dataset = column(["EU", "NA"])
    assert values(dataset) == ["EU", "NA"]
    assert note_codes(dataset) == ["blank_markers"]


def test_columns_report_their_type_and_blanks():
    columns = read("a,b,c,d\n1,0.5,true,x\n2,,false,\n").columns
    assert [(column.name, column.type, column.missing) for column in columns] == [
        ("a", "integer", 0),
        ("b", "number", 1),
        ("c", "boolean", 0),
        ("d", "text", 1),
    ]


def test_a_workbook_error_is_no_blank():
    dataset = read(as_xlsx(pd.DataFrame({"a": [1, 2, 3], "b": [1.5, "#DIV/0!", 2.5]})))
    assert values(dataset) == ["1.5", "#DIV/0!", "2.5"]


def test_parquet_columns_keep_their_types():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "kind": pd.Categorical(["p", "q"]),
            "price": [decimal.Decimal("1.250"), decimal.Decimal("2.5")],
            "day": [datetime.date(2024, 1, 2), None],
            "list": [[1], [2]],
            "empty": None,
        }
    )
    dataset = read(frame.to_parquet())
    assert rows_of(dataset.frame)[1:] == [
        [1, 1, "p", 1.25, pd.Timestamp("2024-01-02"), None],
        [None, None, "q", 2.5, None, None],
    ]
    assert note_codes(dataset) == ["unreadable_columns"]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([{"a": 1}, {"b": "x"}], [["a", "b"], [1, None], [None, "x"]]),
        ({"a": [1, None], "b": ["1.5", 2]}, [["a", "b"], [1, 1.5], [None, 2]]),
        ({"a": ["x", float("nan")]}, [["a"], ["x"], [None]]),
        ([[1, 0], [0, 1]], [["item1", "item2"], [1, 0], [0, 1]]),
        ([{"a": ["tea", "jam"]}, {"a": []}], [["a"], ["tea;jam"], [None]]),
        ({"a": [True, 0, "yes"]}, [["a"], ["True"], ["0"], ["yes"]]),
        ({"a": [10**400]}, [["a"], [str(10**400)]]),
    ],
)
def test_inline_data_is_read_in_each_shape(data, expected):
    assert rows_of(read_inline(data, Limits()).frame) == expected


def test_parquet_from_pandas_has_dates_and_no_row_labels():
    times = pd.to_datetime(
        ["2024-02-05", "2024-02-05 10:30", "2024-02-05 10:30:00.5"], format="ISO8601"
    )
    frame = read(pd.DataFrame({"time": times}, index=[3, 7, 8]).to_parquet()).frame
    assert frame.to_dict("list") == {"time": list(times)}


def test_an_empty_object_is_one_row_with_no_columns():
    assert read_inline([{}], Limits()).frame.shape == (1, 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        ({"a": []}, "no rows"),
        ([1, 2], "not a table"),
        ([{"a": 1}, [1]], "not a table"),
        ({"a": 1}, "'a' is not an array"),
        ([[1, 0], [1]], "ragged: row 2"),
        ({"a": [1], "b": [1, 2]}, "ragged: 'b'"),
        ([{"a": {"b": 1}}], "nested value in column 'a', data row 1"),
        ([{"a": "\ud800"}], "Unicode"),
    ],
)
def test_malformed_inline_data_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_inline(data, Limits())


@pytest.mark.parametrize("text", ['[{"a": 1, "a": 2}]', '[{"a": 1},]', "[" * 100_000])
def test_malformed_json_is_refused(text):
    with pytest.raises(InputError, match=r"Duplicate|not valid JSON"):
        read(text)


def test_a_marker_alone_in_a_batch_stays_text():
    assert values(read_inline([{"region": "NA"}], Limits())) == ["NA"]
