import pytest
from pandas.testing import assert_frame_equal
from pydantic import ValidationError

from analysis.errors import InputError
from analysis.reading.options import ReadOptions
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
        (f"a,b\n{ROWS}N,3\nMin,5\nMean,6.7\nSEM,0.9\n", ["footer_rows"]),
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


def test_a_first_respondent_who_refused_is_not_taken_for_labels():
    assert len(read(f"a,b\nrefused,refused\n{ROWS}").frame) == 4


def test_options_under_their_question_name_the_columns():
    frame = read(
        "Respondent,Which drinks?,,,\n,Tea,Milk,Juice,Cola\n7,Tea,,Juice,\n8,,Milk,,Cola\n"
    ).frame
    assert list(frame) == ["Respondent", "Tea", "Milk", "Juice", "Cola"]
    assert len(frame) == 2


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


EAST, WEST = "1,East,2\n2,East,3\n3,East,4\n", "4,West,5\n5,West,7\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{EAST}{WEST},Total,21\n,Mean,4.2\n",
        f",Total,21\n{EAST}{WEST}",
        f"{EAST},East Total,9\n{WEST},West Total,12\n,Grand Total,21\n",
        f",Subtotal,9\n{EAST},Subtotal,12\n{WEST}",
    ],
)
def test_labelled_totals_are_left_out_wherever_they_are(rows):
    dataset = read(f"id,region,y\n{rows}")
    assert_frame_equal(dataset.frame, read(f"id,region,y\n{EAST}{WEST}").frame)
    assert {"total_row", "footer_rows"} & set(note_codes(dataset))


def test_a_brand_called_total_stays():
    dataset = read(f"id,brand,y\n{EAST}9,Total,9\n{WEST}8,Total,6\n7,Esso,1\n")
    assert (len(dataset.frame), dataset.notes) == (8, [])


def test_a_total_is_found_under_numbers_that_stay_text():
    assert len(read("x,y\n1.5,2.5\n1.50,2.50\n2,4\n3,5\n4,6\n5,7\n17,27\n").frame) == 6


def test_an_unlabelled_total_is_left_out_if_several_columns_show_it():
    dataset = read(f"a,b\n{ROWS}{ROWS}14,40\n")
    assert rows_of(dataset.frame) == TABLE + TABLE[1:]
    assert note_codes(dataset) == ["total_row"]
    dataset = read(f"a,b\n{ROWS}{ROWS},40\n")
    assert (len(dataset.frame), note_codes(dataset)) == (7, ["total_row"])
    assert read(f"a,b\n{ROWS}{ROWS}3,40\n").notes == []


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
