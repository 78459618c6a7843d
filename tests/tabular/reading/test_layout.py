import io

import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal
from pydantic import ValidationError

from tabular.messages import InputError
from tabular.reading.options import ReadOptions
from tests.support.files import as_xls, note_codes, read, rows_of

TABLE = [["a", "b"], [1, 5], [2, 7], [4, 8]]
ROWS = "1,5\n2,7\n4,8\n"


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (f"a,b\n{ROWS}\n  \n", []),
        (" a , b \n1 , 5\n2, 7\n 4,8\n", []),
        (f"a,b,\n{ROWS}", []),
        ("a,b\n1,5,\n2,7,\n4,8,\n", []),
        ("a,,b\n1,,5\n,,\n2,,7\n4,,8\n,,\n", ["empty_rows"]),
        (f"Results, by day, 2024\na,b\n{ROWS}", ["title_rows"]),
        (f'"A title\non two lines"\na,b\n{ROWS}', ["title_rows"]),
        (f"# made by us\n# today\na,b\n{ROWS}", ["title_rows"]),
        (f"Source,Lab\nDate,today\n\na,b\n{ROWS}", ["title_rows"]),
        (f"Survey, wave 2\nSource: us\na,b\n{ROWS}", ["title_rows"]),
        (f"Year,2024\na,b\n{ROWS}", ["title_rows"]),
        (f"a,b\n{ROWS}Total,20\n", ["footer_rows"]),
        (f"a,b\n{ROWS}Mean,6.7\nSD,1.5\nN,3\n", ["footer_rows"]),
        (f"a,b\n{ROWS}N,3\nMin,5\nMean,6.7\nSEM,0.9\n", ["total_row"]),
        (f"a,b\n{ROWS}Summe,20\nMittelwert,6.7\n", ["footer_rows"]),
        (f"a,b\n{ROWS}NA,NA\n", ["empty_rows"]),
        (f"a,b\n{ROWS}Median,7\nStd. dev.,1.5\n", ["footer_rows"]),
        (f"a,b\n{ROWS}\nSource: our lab\n", ["footer_rows"]),
        (f"a,b\n{ROWS},\nSource: our lab,\n", ["footer_rows"]),
    ],
)
def test_what_surrounds_the_table_is_left_out(text, notes):
    dataset = read(text)
    assert rows_of(dataset.frame) == TABLE
    assert note_codes(dataset) == notes


@pytest.mark.parametrize("header", [",a,b", '"a","b"'])
def test_an_unnamed_id_column_gets_a_name(header):
    dataset = read(f'{header}\n"1",1,5\n"2",2,7\n')
    assert rows_of(dataset.frame) == [["column1", "a", "b"], [1, 1, 5], [2, 2, 7]]
    assert note_codes(dataset) == ["unnamed_columns"]


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_rs_row_names_need_not_count_up(delimiter):
    frame = read('"a" "b"\n"3" 1 5\n"8" 2 7\n'.replace(" ", delimiter)).frame
    assert rows_of(frame) == [["column1", "a", "b"], [3, 1, 5], [8, 2, 7]]


def test_rows_that_describe_the_columns_are_left_out():
    dataset = read("id,q1,q2,q3\nWho,Tea?,Milk?,Jam?\n{1},{2},{3},{4}\n7,1,0,0\n8,0,1,1\n9,1,1,1\n")
    assert list(dataset.frame) == ["id", "q1", "q2", "q3"]
    assert dataset.frame["id"].tolist() == [7, 8, 9]
    assert note_codes(dataset) == ["label_rows", "label_rows"]


def test_labels_above_ticks_are_no_respondent():
    rows = "R1,Tea,\nR2,,Coffee\nR3,Tea,Coffee\n"
    dataset = read(f"id,Q1_1,Q1_2\nRespondent,Tea,Coffee\n{rows}")
    assert (len(dataset.frame), note_codes(dataset)) == (3, ["label_rows"])
    assert len(read(f"id,Q1_1,Q1_2\nR0,Tea,Coffee\n{rows}").frame) == 4


def test_a_first_respondent_who_refused_is_not_taken_for_labels():
    assert len(read(f"a,b\nrefused,refused\n{ROWS}").frame) == 4


def test_options_under_their_question_name_the_columns():
    frame = read(
        "Respondent,Which drinks?,,,\n,Tea,Milk,Juice,Cola\n7,Tea,,Juice,\n8,,Milk,,Cola\n"
    ).frame
    assert list(frame) == ["Respondent", "Tea", "Milk", "Juice", "Cola"]
    assert len(frame) == 2


def test_years_under_their_measure_name_the_columns():
    frame = read("Shop,Size,Sales,,\n,,2021,2022,2023\nA,9,1,2,3\nB,8,4,5,6\n").frame
    assert rows_of(frame)[:2] == [["Shop", "Size", "2021", "2022", "2023"], ["A", 9, 1, 2, 3]]


@pytest.mark.parametrize(
    "rows", ["A,<0.5,<0.1,ND\nB,1,2,3\n", "A,Unsure,Unsure,Unsure\nB,1,Unsure,3\n"]
)
def test_a_first_row_of_wordy_values_is_data(rows):
    dataset = read(f"id,a,b,c\n{rows}C,4,5,6\nD,7,8,9\nE,1,1,1\n")
    assert (len(dataset.frame), note_codes(dataset)) == (5, ["stray_text"])


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("Tea,Coffee\n", "Yes,No\nNo,Yes\n"),
        ('"a","b"\n', "1.5,5\n2,7\n"),
        ("id,Tea,Coffee\n", "1,Tea,Coffee\n2,,Coffee\n"),
        ("drinks\n", "Tea;Milk\nMilk\nTea\n"),
        ("id,q1,q2,q3\nWho,Tea?,Milk?,Jam?\n", "7,1,0,0\n8,0,1,1\n9,1,1,1\n"),
    ],
)
def test_exports_put_in_one_file_lose_their_later_headings(mark, headings, rows):
    dataset = read(f"{mark}{headings}{rows * 2}" * 2)
    assert_frame_equal(dataset.frame, read(headings + rows * 4).frame)
    assert "repeated_header" in note_codes(dataset)


@pytest.mark.parametrize(
    "text", ["Tea,Coffee\nTea,Coffee\nTea,\n,Coffee\n", "Tea\nwhat,n\nTea,1\nJam,2\nTea,3\n"]
)
def test_a_row_may_hold_a_headings_words(text):
    assert len(read(text).frame) == 3


def test_a_row_that_only_starts_with_the_title_stays():
    dataset = read("Wales\nplace,n\nFife,1\nWales,2\nKent,3\n")
    assert (len(dataset.frame), note_codes(dataset)) == (3, ["title_rows"])


def test_checkboxes_below_the_last_id_are_no_respondents():
    filled = "name,Tea,sum\nAl,TRUE,1\nBo,FALSE,0\nCy,TRUE,1\n"
    dataset = read(filled + ",FALSE,0\n" * 200)
    assert_frame_equal(dataset.frame, read(filled).frame)
    assert note_codes(dataset) == ["empty_rows"]
    assert len(read("Jam,Tea\n1,1\n0,0\n,0\n").frame) == 3
    assert len(read(filled + ",TRUE,1\n").frame) == 4


def test_a_cell_merged_downwards_counts_in_each_row():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("C3:C4", "group")
        sheet.merge_range("D3:E3", "Size")
        sheet.write_row("D4", ["width", "height"])
        sheet.merge_range("C5:C6", "a")
        sheet.merge_range("C7:C8", "b")
        sheet.write_column("D5", [1, 2, 3, 4])
        sheet.write_column("E5", [5, 7, 6, 9])
    assert rows_of(read(file.getvalue(), header_row=4).frame) == [
        ["group", "width", "height"],
        *(["a", 1, 5], ["a", 2, 7], ["b", 3, 6], ["b", 4, 9]),
    ]


def test_rows_added_in_another_encoding_are_named_as_the_cause():
    start = ("a,b\n" + "é,1\n" * 100_000).encode()
    with pytest.raises(InputError, match="another encoding"):
        read(start + "é,1\n".encode("cp1252"))


def test_the_header_row_can_be_given():
    assert rows_of(read(f"a,b\ncm,kg\n{ROWS}", header_row=1).frame) == TABLE
    assert rows_of(read(f"p,q\na,b\n{ROWS}", header_row=2).frame) == TABLE
    assert list(read(f"2023,2024\n{ROWS}", header_row=1).frame) == ["2023", "2024"]
    assert rows_of(read(ROWS, header_row=0).frame) == [["item1", "item2"], *TABLE[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("picks\na;b\nc\n\na;c\nb;c\n", ["a;b", "c", None, "a;c", "b;c"]),
        ("Our survey\n\npicks\na;b\nc\nb\n\nSource: us\n", ["a;b", "c", "b"]),
        ("What you picked\n\na;b\nc\nb\n", [None, "a;b", "c", "b"]),
        ("picks\na;b\nc\nd\n", ["a;b", "c", "d"]),
        ('picks\n"a, b"\nc\n', ["a, b", "c"]),
    ],
)
def test_one_column_is_not_split(text, expected):
    assert rows_of(read(text).frame)[1:] == [[cell] for cell in expected]


def test_a_title_above_values_that_repeat_a_name_is_still_a_title():
    assert rows_of(read("Title\nid,tea\n1,tea\n2,jam\n").frame)[0] == ["id", "tea"]


def test_an_empty_row_among_ticks_may_be_a_respondent():
    assert rows_of(read("a,b\nx,\n,\n,x\n\n").frame)[1:] == [["x", None], [None, None], [None, "x"]]


def test_a_row_with_only_a_marker_among_words_is_a_respondent():
    assert len(read("region,a\nEU,x\nNA,\nAsia,x\n").frame) == 3
    assert len(read("tea,n/a\ntea,\n,n/a\nSource: us\n").frame) == 2


def test_a_last_respondent_is_not_taken_for_a_footer():
    assert len(read("name,a\nAl Bo,1\nCy Do,0\nEd Fo,\n").frame) == 3
    assert len(read("name,a\nAl,1\nCy,0\nMax,1\n").frame) == 3
    assert len(read("setting,a\nOff,1\nLow,0\nMaximum,1\n").frame) == 3
    assert len(read("rating,a\nAverage,1\nGood,0\nAverage,1\n").frame) == 3


def test_a_cell_may_span_lines_beside_a_harmless_quote():
    frame = read('id,why\n1,"two\nlines" \n2,"Best" tea\n3,5" pot\n').frame
    assert frame["why"].tolist() == ["two\nlines", "Best tea", '5" pot']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (",,\n \n", "empty"),
        ("a,b\n", "no data rows"),
        ("a,b\n\n\n", "no data rows"),
        ("a,b\n,\n,\n", "no data rows"),
        ("a,b,a\n1,2,3\n", "Duplicate column names: 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged: data row 2, '4, 5', has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "ragged: data row 2"),
        ("a,b\n1,2\n3,4,5\n", "ragged: data row 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7", "ragged: data row 3"),
        ("a,b\n1,2\n\n3,4\nstray words\n5,6\n", "ragged: data row 3"),
        ("a,b\n7,5,1\n2,7,0\n", "ragged"),
        ("x,y\n1,1,176\n2,2,450\n", "ragged"),
        ("a,b,c\n7,5\n2,7\n", "ragged"),
        (ROWS, "no header: row 1"),
        ("1,0,1\n", "no header"),
        ("Yes,No\nNo,No\nYes,Yes\n", "no header"),
        ("ann,1,0\nbob,0,1\ncy,1,1\n", "no header"),
        (f"a,b\ncm,kg\n{ROWS}", "could both be the header"),
        ('a,b\n1,x\n2,"open\n3,y\n', "data row 2 is never closed"),
        ('id,a,why\n1,1,"good\n2,0,ok\n3,1,"fine"\n4,0,x\n', "data row 1 is never closed"),
        ('id\twhy\ta\n1\tok\t1\n2\t"good\t0\n3\ta "b" c\t1\n4\tx\t0\n', "never closed"),
        (b"%PDF-1.7", "PDF"),
        (b"PK\x03\x04 and no more", "workbook"),
        (b"a,b\n\x00\x01\x02", "not text"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_faults_far_into_a_file_are_found():
    rows = "1,2.5\n" * 200_000
    with pytest.raises(InputError, match="ragged: data row 200001"):
        read(f"a,b\n{rows}1\n{rows}")
    dataset = read(f"a,b\n{rows}1,é\n".encode("cp1252"))
    assert "'é' in column 'b', data row 200001" in dataset.notes[-1].message
    assert read(f"a,b\n{rows}0.5,1\n").frame["a"].sum() == 200_000.5


@pytest.mark.parametrize("name", ["名前", "Чай", "✓", "😀", "Größe"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_in_any_script_come_back_unchanged(name, encoding):
    frame = read(f"{name},b\n✓,\n,✓\n".encode(encoding)).frame
    assert rows_of(frame) == [[name, "b"], ["✓", None], [None, "✓"]]


def test_the_encoding_and_delimiter_can_be_given():
    frame = read("Чай b\n1 5\n".encode("cp1251"), encoding="cp1251", delimiter="space").frame
    assert rows_of(frame) == [["Чай", "b"], [1, 5]]
    with pytest.raises(InputError, match="not all utf-8"):
        read("é,b\n1,5\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("options", [{"encoding": "hex"}, {"delimiter": "ab"}, {"header_row": -1}])
def test_impossible_options_are_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


def test_a_sheet_is_chosen_by_name_or_number():
    workbook = as_xls({"About": [["Read me"]], "Data": TABLE, "More": [["c"], [3]]})
    dataset = read(workbook)
    assert rows_of(dataset.frame) == TABLE
    assert "'About', 'More'" in dataset.notes[0].message
    assert (
        list(read(workbook, sheet="More").frame) == list(read(workbook, sheet="3").frame) == ["c"]
    )
    with pytest.raises(InputError, match=r"no sheet 'Other'. Choose from 'About', 'Data'"):
        read(workbook, sheet="Other")
