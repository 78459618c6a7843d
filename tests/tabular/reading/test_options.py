"""The options `missing` and `skip_rows`, in every format."""

import pandas as pd
import pytest

from tabular.formula.design import build_design
from tabular.limits import Limits
from tabular.messages import InputError
from tests.support.files import FORMS, note_codes, read, rows_of

every_format = pytest.mark.parametrize(
    "form", ["csv", "semicolons", "json lines", "parquet", "xlsx"]
)


def design(values, formula="y ~ x", **options):
    frame = read(
        FORMS["csv"](pd.DataFrame({"y": range(len(values)), "x": values})), **options
    ).frame
    return build_design(formula, frame, Limits(), response=True)


@every_format
def test_missing_makes_codes_and_texts_blank(form):
    frame = pd.DataFrame(
        {
            "x": [1.5, -99, 2],
            "age": ["30", "41", "don't know"],
            "town": ["-99", "None", "No, sorry"],
        }
    )
    dataset = read(FORMS[form](frame), missing='-99, Don\'t know, "No, sorry"')
    assert rows_of(dataset.frame)[1:] == [[1.5, 30, None], [None, 41, "None"], [2, None, None]]


@pytest.mark.parametrize(
    "values",
    [[1, 2, 3, 4, 5, -99], [10, 900, 2500, 40, 7, -99], [1, 2, 3, 4, 5, 999], [1, 0] * 3 + [-9]],
)
def test_a_code_far_from_the_other_values_needs_the_option(values):
    code = values[-1]
    with pytest.raises(InputError, match=rf"{code} in column 'x'.*`missing` set to {code}"):
        design(values)
    assert design(values, missing=code).matrix[:, 1].tolist() == values[:-1]
    assert design(values, missing="none").matrix[:, 1].tolist() == values
    assert f"{code}" in "".join(design(values, "y ~ 0 + C(x)").terms)


@pytest.mark.parametrize("values", [[-99, -50, 3, 40, 80, 7], [18, 35, 99, 60, 71, 44]])
def test_such_a_value_among_its_like_is_a_value(values):
    assert design(values).matrix[:, 1].tolist() == values


@every_format
def test_rows_are_skipped_by_their_number_in_a_spreadsheet(form):
    frame = pd.DataFrame({"row": range(2, 10), "x": list("abcdefgh")})
    assert read(FORMS[form](frame), skip_rows="2, 5-7,90").frame["row"].tolist() == [3, 4, 8, 9]
    with pytest.raises(InputError, match=r"no (data )?rows"):
        read(FORMS[form](frame), skip_rows="2-9")


def test_titles_empty_lines_and_ragged_rows_count_and_a_cell_of_two_lines_counts_once():
    text = 'Title\n\nrow,x\n4,"a\nb"\n\n6,c\n7,too,many\n8,d\n9,e\n'
    with pytest.raises(InputError, match="`skip_rows` to 7"):
        read(text)
    dataset = read(text, skip_rows="1,7-8")
    assert (dataset.frame["row"].tolist(), note_codes(dataset)) == ([4, 6, 9], ["empty_rows"])
