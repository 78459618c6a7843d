import numpy as np
import pytest
from numpy.testing import assert_allclose

from models import variables
from models.probit.prepare import prepare
from models.probit.spec import ProbitSpec
from models.sampling import Sampling, make_plan
from tabular.limits import Limits
from tabular.messages import InputError, LimitError
from tests.support.files import note_codes, read
from tests.support.surveys import assert_same_posterior, heights, note, prepared, survey


def test_clean_data_has_no_notes_and_its_defaults_filled_in():
    problem = prepared(survey())
    assert problem.notes == []
    assert problem.spec.model_dump(include={"items", "blanks", "prior"}) == {
        "items": ["tea", "milk", "jam"],
        "blanks": "missing",
        "prior": {
            "form": "identified",
            "beta_mean": 0,
            "beta_variance": None,
            "df": 4,
            "scale": 1,
            "units": "standardised",
        },
    }


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_names_with_stray_spaces_can_be_asked_for_as_the_file_has_them(form):
    clean = survey().assign(height=heights(), n=2)
    padded = clean.add_suffix(" ")
    content = {
        "csv": padded.to_csv(index=False),
        "json": padded.to_json(orient="records"),
        "parquet": padded.to_parquet(),
    }[form]
    spec = ProbitSpec(
        items=["tea ", "milk", " jam"],
        covariates="`height `",
        count="n ",
        item_attributes={"price": {"tea ": 1}},
    )
    problem = prepare(spec, read(content).frame, Limits())
    assert (problem.items, problem.terms) == (["tea", "milk", "jam"], ["Intercept", "height"])
    assert problem.spec.item_attributes == {"price": {"tea": 1}}


def test_names_that_differ_only_in_stray_spaces_are_numbered():
    assert prepared({"tea": [0, 1], "tea ": [1, 0]}).items == ["tea", "tea_2"]


def test_parameters_follow_the_layout_and_have_unique_labels():
    frame = survey().set_axis(["a", "b, c", "a, b"], axis=1).assign(c=[0, 1] * 100)
    problem = prepared(frame)
    parameters = variables.parameters(problem.variables)
    assert len(parameters) == problem.sampler.parameter_count == 10
    assert parameters["parameter"].is_unique
    assert parameters["term"][:4].tolist() == ["Intercept"] * 4
    assert parameters[["item", "item2"]][4:6].to_numpy().tolist() == [["a", "b, c"], ["a", "a, b"]]


def test_constant_items_are_left_out_and_remembered():
    problem = prepared(survey().assign(all=1, none=0)[["all", "tea", "none", "jam"]])
    assert problem.items == ["tea", "jam"]
    assert problem.constant_items == {"all": 1, "none": 0}
    assert problem.answered == dict.fromkeys(problem.all_items, 200)
    assert note_codes(problem) == ["constant_items"] * 2


def test_grouped_rows_are_the_same_as_repeated_ones():
    frame = survey().assign(height=heights(), n=[0, 1, 2, 5] * 50)
    grouped = prepared(frame, covariates="center(height)", count="n")
    repeated = frame.loc[frame.index.repeat(frame.pop("n"))]
    assert_same_posterior(grouped, prepared(repeated, covariates="center(height)"))


@pytest.mark.parametrize("count", [-1, 1.5, None, "many", float("inf")])
def test_a_count_must_be_whole(count):
    with pytest.raises(InputError, match="column 'n', data row 2"):
        prepared({"a": [1, 0], "n": [3, count]}, count="n")


def test_limits_apply_to_items_and_to_counted_respondents():
    with pytest.raises(LimitError, match="BAYESD_MAX_ROWS"):
        prepared({"a": [1, 0], "n": [3, 1e300]}, count="n")
    with pytest.raises(LimitError, match=r"BAYESD_MAX_ITEMS.*`items`"):
        prepared(survey(), Limits(max_items=2))


def test_a_row_without_a_covariate_is_left_out_everywhere():
    frame = survey().assign(height=heights())
    frame.loc[:9, "height"] = np.nan
    problem = prepared(frame, covariates="height")
    assert_same_posterior(problem, prepared(frame[10:], covariates="height"))
    assert problem.answered["tea"] == 190
    assert "10 of 200 rows" in note(problem, "missing_rows")


@pytest.mark.parametrize("formula", ["height", "0 + height"])
def test_the_default_prior_does_not_depend_on_units(formula):
    metres, millimetres = (
        prepared(survey().assign(height=heights() * unit), covariates=formula).posterior
        for unit in (1, 1000)
    )
    assert_allclose(metres.design, millimetres.design, atol=1e-12)
    assert_allclose(metres.prior.beta_variance, millimetres.prior.beta_variance)


@pytest.mark.parametrize("formula", ["height * group", "0 + height", "0 + group + height"])
def test_reported_coefficients_give_the_same_utilities(formula):
    problem = prepared(
        survey().assign(height=heights(), group=["p", "q"] * 100), covariates=formula
    )
    posterior = problem.posterior
    coefficients = np.random.default_rng(2).normal(size=problem.layout)
    assert_allclose(
        problem.covariates @ (coefficients @ posterior.to_user_units).T,
        posterior.design @ coefficients.T,
        atol=1e-10,
    )


def test_a_given_prior_is_in_the_datas_units_and_covers_constant_items():
    frame = survey().assign(milk=0, height=heights())
    mean, variance = np.arange(6.0).reshape(3, 2), np.arange(1.0, 7).reshape(3, 2)
    scale = np.diag([1.0, 2, 3])
    given = {
        "beta_mean": mean.tolist(),
        "beta_variance": variance.tolist(),
        "scale": scale.tolist(),
    }
    problem = prepared(frame, covariates="height", prior=given)
    prior, to_user = problem.posterior.prior, problem.posterior.to_user_units
    assert problem.spec.prior.units == "data"
    assert_allclose(prior.beta_mean @ to_user, mean[[0, 2]], atol=1e-12)
    expected = [np.diag(row) for row in variance[[0, 2]]]
    assert_allclose(to_user.T @ prior.beta_variance @ to_user, expected, atol=1e-10)
    assert_allclose(prior.scale, np.diag([1, 3]))
    assert_same_posterior(prepared(frame, **problem.spec.model_dump()), problem)


def test_a_given_prior_suits_a_covariate_in_the_millions():
    frame = survey().assign(price=heights() * 1e6)
    posterior = prepared(frame, covariates="price", prior={"beta_variance": 4}).posterior
    to_user = posterior.to_user_units
    variances = np.diag(to_user.T @ posterior.prior.beta_variance[0] @ to_user)
    assert_allclose(variances, 4, rtol=0.01)


def test_a_full_covariance_ties_items_together():
    root = np.random.default_rng(3).normal(size=(6, 6))
    covariance = root @ root.T
    frame = survey().assign(milk=0, height=heights())
    given = {"beta_variance": covariance.tolist()}
    posterior = prepared(frame, covariates="height", prior=given).posterior
    to_user, kept = np.kron(np.eye(2), posterior.to_user_units), [0, 1, 4, 5]
    actual = to_user.T @ posterior.prior.beta_variance @ to_user
    assert_allclose(actual, covariance[np.ix_(kept, kept)], atol=1e-10)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"df": 2}, "above 2"),
        ({"beta_variance": 0}, "above 0"),
        ({"beta_variance": 1e300}, "beta_variance"),
        ({"beta_mean": 1e300}, "beta_mean"),
        ({"beta_mean": [1, 2]}, r"shape 2\. Give one number, or 3 × 1"),
        ({"beta_mean": [[1], [2, 3]]}, "differ in length"),
        ({"beta_mean": []}, "shape 0"),
        ({"scale": -1}, "must be positive"),
        ({"scale": [[1, 0], [0, 1]]}, "3 × 3"),
        ({"scale": [[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]}, "not symmetric"),
        ({"scale": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "not positive definite"),
        ({"beta_variance": [[1, 2, 0], [2, 1, 0], [0, 0, 1]]}, "not positive definite"),
    ],
)
def test_an_invalid_prior_is_refused(prior, message):
    with pytest.raises(InputError, match=message):
        prepared(survey(), prior=prior)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"item_attributes": {"price": {"Tea": 2}}}, "not an item. Did you mean 'tea'"),
        ({"item_attributes": {"rate": {"tea": 2}}}, "built in"),
        ({"covariates": "year"}, "'year' is the same for every respondent"),
        ({"covariates": "huge"}, "other units"),
        ({"count": "n"}, "`count` names 'n'"),
    ],
)
def test_a_spec_that_does_not_fit_the_data_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        prepared(survey().assign(year=2024.1, huge=heights() * 1e307), **spec)


@pytest.mark.parametrize(
    ("extra", "code", "names"),
    [
        (lambda frame: frame.tea, "duplicate_items", "'tea' and 'extra'"),
        (lambda frame: 1 - frame.tea, "mirrored_items", "'tea' and 'extra'"),
        (lambda frame: frame.tea * (frame.index % 2), "nested_items", "'extra' is never picked"),
        (lambda frame: 1 - frame.max(axis=1), "exclusive_items", "'extra'"),
    ],
)
def test_items_that_determine_each_other_are_noted(extra, code, names):
    problem = prepared(survey().assign(extra=extra))
    assert note_codes(problem) == [code]
    assert names in note(problem, code)


def test_a_pair_never_answered_together_is_noted():
    frame = survey().astype(float)
    frame.loc[:99, "tea"] = frame.loc[100:, "jam"] = np.nan
    assert "'tea' and 'jam'" in note(prepared(frame), "never_answered_together")


def test_a_separating_covariate_is_noted():
    frame = survey(2000).assign(height=heights(2000), region=list("pqrs") * 500)
    assert prepared(frame, covariates="height + region").notes == []
    frame["tea"] = frame.height > 1.7
    frame.loc[frame.region == "p", "milk"] = frame.loc[frame.region == "r", "jam"] = 0
    message = note(prepared(frame, covariates="height + region"), "separation")
    assert message.startswith(
        "'height' separates 'tea'; 'region[T.r]' separates 'jam'; "
        "the baseline level of 'region' separates 'milk'."
    )


def test_collinear_covariates_are_noted():
    frame = survey().assign(m=heights(), cm=100 * heights(), age=range(200))
    assert "terms 'm', 'cm' are" in note(
        prepared(frame, covariates="m + cm + age"), "collinear_terms"
    )


def test_reference_surveys_keep_their_rows_and_get_few_notes(reference_data):
    def from_file(name, **spec):
        frame = read((reference_data / "probit" / name).read_bytes()).frame
        return prepare(ProbitSpec(**spec), frame, Limits())

    assert "16 of 1,525" in note(from_file("ability.csv"), "unanswered_rows")
    assert from_file("coalminers_grouped.csv", count="count").answers.shape == (18_282, 2)
    assert "`count`" in note(from_file("coalminers_grouped.csv"), "unused_columns")
    groceries = from_file("groceries.csv")
    assert (groceries.answers.shape, groceries.notes) == ((9835, 169), [])


def test_other_units_give_the_sampler_the_same_bits():
    metres = np.random.default_rng(0).normal(1.7, 0.1, 200)
    first, second = (
        prepared(survey().assign(height=metres * unit), covariates="height").posterior.design
        for unit in (1, 1000)
    )
    assert (first == second).all()


def test_a_job_whose_chains_would_not_fit_in_memory_is_refused():
    problem = prepared(survey().assign(n=1000), count="n")
    limits = Limits(max_memory_bytes=50 * 10**6)
    assert make_plan(Sampling(chains=1).filled_in(problem), problem, limits).chains == 1
    with pytest.raises(LimitError, match="BAYESD_MAX_MEMORY_BYTES"):
        make_plan(Sampling(chains=4).filled_in(problem), problem, limits)


def test_covariates_may_subtract_columns_whichever_rows_are_fitted():
    frame = survey().assign(height=heights(), n=2)
    problem = prepared(frame, covariates=". - tea - milk - jam - n", count="n")
    assert_same_posterior(problem, prepared(frame, covariates="height", count="n"))


def test_codes_joined_by_spaces_are_picks():
    data, items = (
        {"picks": ["101 102", "103", "101 102 103"]},
        {"column": "picks", "separator": " "},
    )
    assert prepared(data, items=items).answers.tolist() == [[1, 1, 0], [0, 0, 1], [1, 1, 1]]


def test_joined_codes_that_read_as_thousands_are_taken_apart_again():
    cells, items = ["101,102", "103", "101,102,103"], {"column": "picks", "separator": ","}
    with pytest.raises(InputError, match=r"101102 could be one code or several.*`items.options`"):
        prepared({"picks": cells}, items=items)
    problem = prepared({"picks": cells}, items=items | {"options": ["101", "102", "103"]})
    assert problem.answers.tolist() == [[1, 1, 0], [0, 0, 1], [1, 1, 1]]


def test_regrouping_codes_neither_loses_nor_invents_picks():
    codes = ["9", *map(str, range(101, 107))]
    cells = [",".join(codes[1:]), "9", "9999", "101,999"]
    problem = prepared(
        {"picks": cells}, items={"column": "picks", "separator": ",", "options": codes}
    )
    assert problem.answers.sum(axis=1).tolist() == [6, 1, 0, 1]
