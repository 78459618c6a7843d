"""Rows that sum up others, and rows that only look as if they did."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.support.files import as_csv, both_readings, note_codes, read, rows_of

TABLE = [["a", "b"], [1, 5], [2, 7], [4, 8]]
ROWS = "1,5\n2,7\n4,8\n"
EAST, WEST = "1,East,2\n2,East,3\n3,East,4\n", "4,West,5\n5,West,7\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{EAST}{WEST},Total,21\n,Mean,4.2\n",
        f",Total,21\n{EAST}{WEST}",
        f"{EAST},East Total,9\n{WEST},West Total,12\n,Grand Total,21\n",
        f",Subtotal,9\n{EAST},Subtotal,12\n{WEST}",
        f"{EAST},Subtotal,9\n{WEST},Total,21\n",
        f"{EAST},East Average,3\n{WEST},West Average,6\n,Grand Average,4.2\n",
    ],
)
def test_labelled_totals_are_in_doubt_wherever_they_are(rows):
    without, whole = both_readings(f"id,region,y\n{rows}")
    assert_frame_equal(without.frame, read(f"id,region,y\n{EAST}{WEST}").frame)
    assert len(whole.frame) == rows.count("\n")


@pytest.mark.parametrize(
    ("rows", "at"),
    [
        (["Shell,1.62,24", "Esso,1.58,21", "Aral,1.66,17", "Total,1.50,19"], 3),
        (["Superb,31,9.1", "Good,22,7.2", "Poor,9,3.9", "Average,18,6.3"], 3),
        (["Jet,1.49,8", "Avia,1.55,6", "Agip,1.57,5", "Total,1.50,19", "Esso,1.58,21"], 3),
    ],
)
def test_a_brand_or_a_rating_is_never_dropped_for_its_name(rows, at):
    without, whole = both_readings("\n".join(["name,a,b", *rows]))
    names = [row.split(",")[0] for row in rows]
    assert whole.frame["name"].tolist() == names
    assert without.frame["name"].tolist() == names[:at] + names[at + 1 :]


def test_a_total_that_every_column_confirms_can_be_kept():
    text = "brand,a,b\nJet,1,5\nEsso,2,7\nTotal,3,12\n"
    assert (len(read(text).frame), note_codes(read(text))) == (2, ["total_row"])
    assert (len(read(text, skip_rows="none").frame), read(text, skip_rows="none").notes) == (3, [])


def test_a_brand_called_total_stays():
    dataset = read(f"id,brand,y\n{EAST}9,Total,9\n{WEST}8,Total,6\n7,Esso,1\n")
    assert (len(dataset.frame), dataset.notes) == (8, [])


def test_a_total_is_found_under_numbers_that_stay_text():
    assert len(read("x,y\n1.5,2.5\n1.50,2.50\n2,4\n3,5\n4,6\n5,7\n17,27\n").frame) == 6


def test_an_unlabelled_total_is_left_out_if_several_columns_show_it():
    dataset = read(f"a,b\n{ROWS}{ROWS}14,40\n")
    assert rows_of(dataset.frame) == TABLE + TABLE[1:]
    assert note_codes(dataset) == ["total_row"]
    for last in (",40", "3,40"):
        assert [len(each.frame) for each in both_readings(f"a,b\n{ROWS}{ROWS}{last}\n")] == [6, 7]
    assert read(f"a,b\n{ROWS}{ROWS}3,41\n").notes == []


@pytest.fixture(scope="module")
def rats():
    values = np.random.default_rng(0).normal([20, 300], [3, 40], (30, 2)).round(1)
    names = {"rat": [f"r{number}" for number in range(30)], "cage": ["a", "b"] * 15}
    return pd.DataFrame(names | {"x": values[:, 0], "y": values[:, 1]})


@pytest.mark.parametrize(
    "block",
    [
        "Mean,,{mean}\nS.D.,,{std}\n",
        "Mean,,{mean}\nSD,,{std}\nCV,,0.15,0.13\n95% CI,,19 to 21,280 to 320\n",
        "Total,,{sum}\nMean,,{mean}\n%,,6,94\n",
        "Min,,{min}\nQ1,,18,270\nMedian,,{median}\nMean,,{mean}\nQ3,,22,330\nMax,,{max}\n",
        "Total,,{sum}\n%,,6%,94%\n",
        "All,,{mean}\n",
        "Mean score,,{mean}\n",
        "Count,,30,30\n",
        "Average,#DIV/0!,{mean}\n",
        ",,{mean}\n,,{std}\n",
        "All rats,,{sum}\n",
    ],
)
def test_a_block_of_statistics_is_in_doubt_whatever_it_is_called(rats, block):
    statistics = rats[["x", "y"]].agg(["sum", "mean", "std", "min", "median", "max"]).round(2)
    rows = {name: f"{x},{y}" for name, x, y in statistics.itertuples()}
    without, _ = both_readings(as_csv(rats) + block.format(**rows).encode())
    assert_frame_equal(without.frame, rats)


@pytest.mark.parametrize("rows", [8, 30_000])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_rounded_total_is_in_doubt_beside_a_rate(rows, is_first):
    values = np.random.default_rng(0).uniform(100, 900, (rows, 3))
    states = pd.DataFrame(values.round(1), columns=["people", "sales", "rate"]).add_prefix("our ")
    total = pd.DataFrame([[*values.sum(axis=0)[:2].round(1), 500]], columns=states.columns)
    content = as_csv(pd.concat([total, states] if is_first else [states, total]))
    assert_frame_equal(both_readings(content)[0].frame, states)


@pytest.mark.parametrize(
    "text",
    [
        "film,a\nTotal Recall,5\nUp,7\nHeat,2\nMean Girls,4\n",
        "rating,a\nAverage,5\nGood,7\nAverage,2\nPoor,4\nBelow average,3\n",
        "dose,total dose\n" + "".join(f"{2**n},{3 * 2**n}\n" for n in range(14)),
        "run,heat,time\n1,150,10\n2,190,10\n3,150,30\n4,190,30\n5,150,20\n6,190,20\n7,170,20\n",
        "start,end\n0,1\n1,2\n2,4\n4,7\n7,9\n9,inf\n",
        "name,a,b\nAl,1,5\nBo,2,3\nCy,4,2\nDi,5,1\nEd,2,4\nFy,5,4\nMax,3,3\n",
    ],
)
def test_data_that_resembles_a_summary_stays(text):
    dataset = read(text)
    assert (len(dataset.frame), dataset.notes) == (text.count("\n") - 1, [])


def test_a_respondent_above_the_total_stays():
    assert read("name,a\nAl,1\nCy,5\nMax,3\nTotal,9\n").frame["name"].tolist()[-1] == "Max"


def test_rows_without_an_id_stay_above_a_row_of_means():
    frame = both_readings("id,a,b\n1,2,5\n2,3,7\n3,5,8\n,,4\n,,2\n,3.33,5.2\n")[0].frame
    assert frame["b"].tolist() == [5, 7, 8, 4, 2]


def test_a_row_in_doubt_that_skip_rows_keeps_is_noted(rats):
    rows = as_csv(rats).decode().splitlines()
    dataset = read("\n".join([*rows[:9], "Median,,20,300", *rows[9:]]), skip_rows="2")
    assert len(dataset.frame) == 30
    assert "Row 10, 'Median, 20, 300'" in dataset.notes[0].message
