import io

import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal
from pydantic import ValidationError

from tabular.messages import InputError
from tabular.reading.options import ReadOptions
from tests.support.files import as_xls, both_readings, note_codes, read, rows_of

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
        (f"a,b\n{ROWS}Total,20\n", ["total_row"]),
        (f"a,b\n{ROWS}Source: our lab\n", ["footer_rows"]),
        (f"a,b\n{ROWS}\nSource: our lab\n", ["footer_rows"]),
        (f"a,b\n{ROWS},\nSource: our lab,\n", ["footer_rows"]),
    ],
)
def test_what_surrounds_the_table_is_left_out(text, notes):
    dataset = read(text)
    assert rows_of(dataset.frame) == TABLE
    assert note_codes(dataset) == notes


@pytest.mark.parametrize(
    "rows",
    [
        f"cm,kg\n{ROWS}",
        f",$\n{ROWS}",
        f",-\n{ROWS}",
        f"{ROWS}Mean,6.7\nSD,1.5\nN,3\n",
        f"{ROWS}N,3\nMin,5\nMean,6.7\nSEM,0.9\n",
        f"{ROWS}Summe,20\nMittelwert,6.7\n",
        f"{ROWS}Median,7\nStd. dev.,1.5\n",
        f"{ROWS}Yhteensä,21\n",
        f"{ROWS}Source: our lab,\n",
    ],
)
def test_rows_in_doubt_are_refused_with_the_value_for_each_reading(rows):
    without, whole = both_readings(f"a,b\n{rows}")
    assert rows_of(without.frame) == TABLE
    assert len(whole.frame) == rows.count("\n")


def test_a_title_that_could_be_the_header_is_refused():
    with pytest.raises(InputError, match=r"Row 2, 'a, b'.*`header_row`"):
        read(f"Year,2024\na,b\n{ROWS}")
    with pytest.raises(InputError, match="could both be the header"):
        read("Our picks\n\ntea\njam\nmilk\n")


def test_a_lone_name_above_pairs_of_words_could_be_a_title():
    text = "who\nSmith; Al\nDoe; Jo\nPoe; Ed\n"
    with pytest.raises(InputError, match=r"only column, or a title.*`header_row`"):
        read(text)
    assert [read(text, header_row=row).frame.shape for row in (1, 2)] == [(3, 1), (2, 2)]


def test_a_row_of_markers_is_a_respondent():
    assert rows_of(read(f"a,b\n{ROWS}NA,NA\n").frame) == [*TABLE, [None, None]]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("a,b,a", ["a", "b", "a_2"]),
        ("a,a,a", ["a", "a_2", "a_3"]),
        ("a,a,a_2", ["a", "a_3", "a_2"]),
    ],
)
def test_repeated_names_are_numbered(header, names):
    dataset = read(f"{header}\n1,2,3\n")
    assert (rows_of(dataset.frame), note_codes(dataset)) == ([names, [1, 2, 3]], ["repeated_names"])


@pytest.mark.parametrize("header", [",a,b", '"a","b"'])
def test_an_unnamed_id_column_gets_a_name(header):
    dataset = read(f'{header}\n"1",1,5\n"2",2,7\n')
    assert rows_of(dataset.frame) == [["column1", "a", "b"], [1, 1, 5], [2, 2, 7]]
    assert note_codes(dataset) == ["unnamed_columns"]


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_rs_row_names_need_not_count_up(delimiter):
    frame = read('"a" "b"\n"3" 1 5\n"8" 2 7\n'.replace(" ", delimiter)).frame
    assert rows_of(frame) == [["column1", "a", "b"], [3, 1, 5], [8, 2, 7]]


def test_rows_that_may_describe_the_columns_are_in_doubt():
    text = "id,q1,q2,q3\nWho,Tea?,Milk?,Jam?\n{1},{2},{3},{4}\n7,1,0,0\n8,0,1,1\n9,1,1,1\n"
    assert both_readings(text)[0].frame["id"].tolist() == [7, 8, 9]


def test_labels_above_ticks_are_in_doubt():
    rows = "R1,Tea,\nR2,,Coffee\nR3,Tea,Coffee\n"
    without, _ = both_readings(f"id,Q1_1,Q1_2\nRespondent,Tea,Coffee\n{rows}")
    assert len(without.frame) == 3
    assert len(read(f"id,Q1_1,Q1_2\nR0,Tea,Coffee\n{rows}").frame) == 4


@pytest.mark.parametrize("first", ["A,<0.5,<0.1,ND", "A1,refused,unknown,"])
def test_a_first_respondent_with_only_words_is_never_dropped(first):
    without, whole = both_readings(f"id,a,b,c\n{first}\nB,1,2,3\nC,4,5,6\nD,7,8,9\n")
    assert (len(without.frame), len(whole.frame)) == (3, 4)


@pytest.mark.parametrize("has_import_ids", [True, False])
@pytest.mark.parametrize(("columns", "lines"), [(195, 5), (6, 200)])
def test_qualtrics_headings_are_left_out_however_many_lines_they_take(
    columns, lines, has_import_ids
):
    question = '"' + "\n".join(["Please read this, then answer"] * lines) + '"'
    rows = [
        ["StartDate", "ResponseId", *(f"Q{at}" for at in range(columns))],
        ["Start Date", "Response ID", *[question] * columns],
        *[['"{""ImportId"":""a""}"'] * (columns + 2)] * has_import_ids,
        *(["2024-01-01 10:00:00", f"R_{at}", *[str(at % 2)] * columns] for at in range(30)),
    ]
    text = "\n".join(map(",".join, rows))
    dataset = read(text)
    assert (dataset.frame.shape, note_codes(dataset)) == ((30, columns + 2), ["label_rows"])
    assert (
        read(text, skip_rows="5-40").frame["ResponseId"].tolist()[-1] == f"R_{1 - has_import_ids}"
    )


def test_a_later_response_is_no_heading():
    assert len(read("who,kind\nAl,Query\n,Response\nBo,Query\n").frame) == 3


def test_surveymonkeys_row_of_responses_is_left_out():
    dataset = read("id,Cycle?,Swim?\n,Response,Response\n91,Yes,No\n92,No,No\n")
    assert rows_of(dataset.frame) == [
        ["id", "Cycle?", "Swim?"],
        [91, "Yes", "No"],
        [92, "No", "No"],
    ]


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


def test_a_first_row_with_one_wordy_value_all_along_is_data():
    dataset = read("id,a,b,c\nA,Unsure,Unsure,Unsure\nB,1,Unsure,3\nC,4,5,6\nD,7,8,9\nE,1,1,1\n")
    assert (len(dataset.frame), note_codes(dataset)) == (5, ["stray_text"])


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("headings", "rows"),
    [
        ("Tea,Coffee\n", "Yes,No\nNo,Yes\n"),
        ('"a","b"\n', "1.5,5\n2,7\n"),
        ("id,Tea,Coffee\n", "1,Tea,Coffee\n2,,Coffee\n"),
        ("ResponseId,q1,q2\nResponse ID,Tea?,Milk?\n", "7,1,0\n8,0,1\n9,1,1\n"),
    ],
)
def test_exports_put_in_one_file_lose_their_later_headings(mark, headings, rows):
    dataset = read(f"{mark}{headings}{rows * 2}" * 2)
    assert_frame_equal(dataset.frame, read(headings + rows * 4).frame)
    assert "repeated_header" in note_codes(dataset)


def test_a_name_that_comes_again_among_words_is_in_doubt():
    without, whole = both_readings("drinks\nTea;Milk\nMilk\nTea\n" * 2)
    assert (len(without.frame), len(whole.frame)) == (6, 7)


@pytest.mark.parametrize(
    "text", ["Tea,Coffee\nTea,Coffee\nTea,\n,Coffee\n", "Tea\nwhat,n\nTea,1\nJam,2\nTea,3\n"]
)
def test_a_row_may_hold_a_headings_words(text):
    assert len(read(text).frame) == 3


def test_a_row_that_only_starts_with_the_title_stays():
    dataset = read("Wales\nplace,n\nFife,1\nWales,2\nKent,3\n")
    assert (len(dataset.frame), note_codes(dataset)) == (3, ["title_rows"])


def test_checkboxes_below_the_last_id_are_in_doubt():
    filled = "name,Tea,sum\nAl,TRUE,1\nBo,FALSE,0\nCy,TRUE,1\n"
    dataset, _ = both_readings(filled + ",FALSE,0\n" * 200)
    assert_frame_equal(dataset.frame, read(filled).frame)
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


def test_rows_in_another_encoding_than_the_given_one_are_refused():
    start = ("a,b\n" + "é,1\n" * 1_100_000).encode()
    with pytest.raises(InputError, match="`encoding`"):
        read(start + "é,1\n".encode("cp1252"), encoding="utf-8")


def test_the_header_row_can_be_given():
    assert rows_of(read(f"a,b\ncm,kg\n{ROWS}", header_row=1, skip_rows="2").frame) == TABLE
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
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged: data row 2, '4, 5', has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "ragged: data row 2"),
        ("a,b\n1,2\n3,4,5\n", "ragged: data row 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7", "ragged: data row 3"),
        ("a,b\n1,2\n\n3,4\nstray words\n5,6\n", "ragged: data row 3"),
        ("a,b\n7,5,1\n2,7,0\n", "ragged"),
        ("x,y\n1,1,176\n2,2,450\n", "ragged"),
        ("a,b,c\n7,5\n2,7\n", "ragged"),
        ("a,b;c\nx,y;z\n", "could separate the cells.*`delimiter`"),
        ('// exported today\n{"a": 1}\n{"a": 2}\n', "not valid JSON"),
        ("name,a,b\nAl,1,2\nBo,3,4\nCy Do,5\n", "ragged: data row 3"),
        ("name,a,b\nAl,1,2\nBo,3,4\nCy Do\n", "ragged: data row 3"),
        (ROWS, "no header: row 1"),
        ("1,0,1\n", "no header"),
        ("a,b\n1,2,3,4,5\n6,7,8,9,0\n", "no header: row 2.*`header_row`"),
        ("Yes,No\nNo,No\nYes,Yes\n", "no header"),
        ("ann,1,0\nbob,0,1\ncy,1,1\n", "no header"),
        ('x,t,y\n1,"note 4,7.7\n2,note 5,1.5\n3,note 6",2.5\n', "column 't', data row 1 is never"),
        ('x,t,y\n1,"note 4,7.7\n3,note 6",2.5\n4,ok,1\n', "column 't', data row 1 is never"),
        ('x,t,y\n1,ok,1\n2,"note 4,7.7\n3,note 6,2.5\n', "data row 2 is never closed"),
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


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "hex"},
        {"delimiter": "ab"},
        {"header_row": -1},
        {"skip_rows": "5-2"},
        {"skip_rows": "0"},
        {"skip_rows": "2;3"},
    ],
)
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
