import numpy as np
import pandas as pd
import pytest

from tabular.formula.columns import as_dates
from tabular.formula.design import build_design
from tabular.limits import Limits
from tabular.messages import InputError
from tests.support.files import FORMS, as_xlsx, note_codes, read

DAYS = pd.to_datetime(["2024-02-01", "2023-12-31", None, "1999-05-09"]).as_unit("us")


def column(cells, **options):
    return read(FORMS["csv"](pd.DataFrame({"y": range(len(cells)), "day": cells})), **options)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y"),
        *("%m/%d/%y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %B %Y"),
    ],
)
def test_dates_are_read_in_their_usual_spellings(spelling):
    dataset = column(DAYS.strftime(spelling))
    assert dataset.frame["day"].equals(pd.Series(DAYS))
    assert (dataset.columns[1].type, dataset.columns[1].missing, dataset.notes) == ("date", 1, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31T15:04:05.25", "2024-01-31 15:04:05.25"),
        ("2024-01-31T15:04:05.123+01:30", "2024-01-31 15:04:05.123"),
        ("2024-01-31T15:04:05Z", "2024-01-31 15:04:05"),
        ("2024/01/31 3:04:05 PM GMT-5", "2024-01-31 15:04:05"),
        ("1/31/2024 12:04 AM", "2024-01-31 00:04"),
        ("01.02.2024 9:30", "2024-02-01 09:30"),
        ("Sept 3rd, 2024", "2024-09-03"),
        ("2024-03", "2024-03-01"),
        ("March 2024", "2024-03-01"),
    ],
)
def test_times_and_months_are_read(text, expected):
    assert column([text, "NA"]).frame["day"][0] == pd.Timestamp(expected)


@pytest.mark.parametrize("text", ["1.2.10", "2019-20", "1-2", "May", "10/20/30/40", "45/45/2024"])
def test_what_only_resembles_a_date_stays_text(text):
    assert column([text]).frame["day"][0] == text


@pytest.mark.parametrize("write", [as_xlsx, FORMS["parquet"]])
def test_typed_dates_are_dates(write):
    frame = pd.DataFrame({"y": range(4), "day": DAYS + pd.to_timedelta([0, 90, 0, 0], "min")})
    assert read(write(frame)).frame["day"].equals(frame["day"])


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York", "+05:30"])
def test_a_zoned_time_keeps_its_local_day_and_hour(form, zone):
    frame = pd.DataFrame({"y": range(4), "day": DAYS.tz_localize(zone)})
    assert read(FORMS[form](frame)).frame["day"].equals(pd.Series(DAYS))
    assert as_dates(frame["day"].astype("str")).equals(pd.Series(DAYS))


def test_a_day_and_month_in_doubt_stop_only_a_model_that_needs_the_date():
    cells = ["01/02/2024", "01/03/2024", "01/04/2024"]
    dataset = column(cells)
    assert (dataset.frame["day"].tolist(), note_codes(dataset)) == (cells, ["date_order"])
    assert len(build_design("y ~ C(day)", dataset.frame, Limits(), response=True).terms) == 3
    with pytest.raises(InputError, match=r"'01/02/2024'.*`date_order` to dmy or mdy"):
        build_design("y ~ day", dataset.frame, Limits(), response=True)
    for order, days in {"dmy": [0, 29, 60], "mdy": [0, 1, 2]}.items():
        frame = column(cells, date_order=order).frame
        assert build_design("y ~ day", frame, Limits(), response=True).matrix[:, 1].tolist() == days


@pytest.mark.parametrize("stray", ["soon", "2024-02-30"])
def test_a_stray_cell_among_dates_is_named(stray):
    frame = column(["2024-01-01", "2024-01-02", stray]).frame
    with pytest.raises(InputError, match=f"date is needed.*data row 3, which holds '{stray}'"):
        build_design("y ~ day", frame, Limits(), response=True)


def test_monthly_dates_give_one_slope():
    days = pd.date_range("2021-01-01", periods=12, freq="MS").repeat(5)
    frame = read(FORMS["csv"](pd.DataFrame({"date": days, "y": (days - days[0]).days / 50}))).frame
    design = build_design("y ~ date", frame, Limits(), response=True)
    assert np.linalg.lstsq(design.matrix, design.response)[0] == pytest.approx([0, 0.02])
