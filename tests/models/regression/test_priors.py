import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from models.regression.named_priors import NAMED_PRIORS
from models.regression.priors import build_prior
from models.regression.spec import PriorSpec
from tabular.messages import InputError
from tests.models.regression.helpers import prepare, simulated

VALUES = np.array([0.3, -7, -0.2, 0.01, 1, 2.5, 40])
DENSITIES = {
    "flat": np.zeros_like,
    "jeffreys": stats.loguniform(1e-9, 1e9).logpdf,
    "symmetric_slope": stats.t(2, 0, 0.5**0.5).logpdf,
    "normal(-1, 2)": stats.norm(-1, 2).logpdf,
    "student_t(4, 1, 3)": stats.t(4, 1, 3).logpdf,
    "cauchy(1, scale=3)": stats.cauchy(1, 3).logpdf,
    "laplace(1, 1/4)": stats.laplace(1, 0.25).logpdf,
    "uniform(-1, 2)": stats.uniform(-1, 3).logpdf,
    "half_normal(3)": stats.halfnorm(0, 3).logpdf,
    "half_cauchy(3)": stats.halfcauchy(0, 3).logpdf,
    "half_student_t(4, 3)": lambda x: np.where(x < 0, -np.inf, stats.t(4, 0, 3).logpdf(x)),
    "exponential(3)": stats.expon(0, 1 / 3).logpdf,
    "gamma(0.5, 3)": stats.gamma(0.5, 0, 1 / 3).logpdf,
    "inverse_gamma(2, 3)": stats.invgamma(2, 0, 3).logpdf,
    "lognormal(1, 2)": stats.lognorm(2, 0, np.e).logpdf,
}


@pytest.mark.parametrize("family", NAMED_PRIORS)
def test_each_family_is_scipys_density_up_to_a_constant(family):
    (text,) = (text for text in DENSITIES if text.partition("(")[0] == family)
    prior = build_prior("x", text, "sigma" if family == "jeffreys" else "coefficient")
    ours, theirs = prior.log_density(VALUES), DENSITIES[text](VALUES)
    assert_allclose(ours - ours[0], theirs - theirs[0], atol=1e-12)
    assert prior.is_proper == (family not in ("flat", "jeffreys"))


def test_every_operation_computes_what_numpy_does():
    text = (
        "-value^2 + lgamma(abs(value) + 1) / pi - min(value, 1, +2) * max(value, -1)"
        " + logaddexp(value, 2) - log1p(exp(-abs(value))) + sqrt(log(2 + abs(value)**1.5))"
    )
    size = abs(VALUES)
    expected = -(VALUES**2) + special.gammaln(size + 1) / np.pi
    expected += np.logaddexp(VALUES, 2) - np.minimum(VALUES, 1) * np.maximum(VALUES, -1)
    expected += np.sqrt(np.log(2 + size**1.5)) - np.log1p(np.exp(-size))
    assert_allclose(build_prior("x", PriorSpec(log_density=text)).log_density(VALUES), expected)


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("-value - 2 * log(1 + exp(-value))", stats.logistic.logpdf),
        ("log(exp(-value) / (1 + exp(-value))**2)", stats.logistic.logpdf),
        ("value - 2 * log1p(exp(value))", stats.logistic.logpdf),
        (
            "log(value**2 * exp(-value**2 / 2) / sqrt(pi / 2))",
            lambda x: stats.chi(3).logpdf(abs(x)),
        ),
    ],
)
def test_a_logarithm_of_exponentials_is_exact_far_out(text, exact):
    values = np.array([-2000, -0.3, 1, 2000])
    prior = build_prior("x", PriorSpec(log_density=text))
    assert_allclose(prior.log_density(values), exact(values))


def test_a_sum_with_a_term_that_may_be_negative_is_taken_as_written():
    prior = build_prior("x", PriorSpec(log_density="log(exp(value) + value)", lower=-0.5, upper=1))
    assert_allclose(prior.log_density(np.array(-0.3)), np.log(np.exp(-0.3) - 0.3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "not allowed"),
        ("print(value)", "not allowed"),
        ("value.real", "not allowed"),
        ("[value][0]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("value if value else 1", "not allowed"),
        ("'a' * 9", "not allowed"),
        ("log(value, 2)", "not allowed"),
        ("1" + "0" * 400, "not allowed"),
        ("import os", "cannot be read"),
        ("", "cannot be read"),
        ("(" * 900 + "value" + ")" * 900, "cannot be read"),
        ("-" * 1000 + "value", "deep"),
        ("-x**2", "names 'x'"),
        ("9**9**9", "not a finite number"),
        ("sqrt(-1 - value**2)", "NaN or infinite everywhere"),
        ("log(0 * value)", "NaN or infinite everywhere"),
        ("value", "grows without bound"),
        ("value**2", "grows without bound"),
        ("exp(value)", "grows without bound"),
        ("exp(2 * value) - exp(value)", "grows without bound"),
        ("log(1 + exp(value))", "grows without bound"),
        ("0.1 * log1p(abs(value))", "grows without bound"),
        ("1e-9 * value**4 - value**2", "grows without bound"),
        ("1 / value**2", "grows without bound"),
        ("-log(abs(value))", "infinite mass around 0"),
        ("-log(abs(value - 3.3))", "infinite mass around 3.3"),
        ("-2 * log(abs(value**2 - 2))", "infinite mass around -1.41"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_log_density_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=f"The prior for 'x'.*{message}"):
        build_prior("x", PriorSpec(log_density=text))


@pytest.mark.parametrize(
    "spec",
    [
        {"log_density": "value", "lower": 0, "upper": 5},
        {"log_density": "log(log1p(1 / value**2))"},
        {"log_density": "-0.5 * log(abs(value - 3)) - abs(value)"},
        {"log_density": "log(exp(3 * value) + exp(-3 * value)) - value**2"},
        {"dist": "jeffreys", "lower": 0.1, "upper": 9},
        {"dist": "inverse_gamma(0.001, 0.001)"},
        {"dist": "gamma(0.001, 0.001)"},
        {"dist": "laplace(1e6, 1e-6)"},
    ],
    ids=str,
)
def test_an_odd_but_proper_prior_is_accepted(spec):
    assert build_prior("x", PriorSpec(**spec)).is_proper


@pytest.mark.parametrize(
    ("key", "spec", "message"),
    [
        ("x", "gaussian(0, 1)", r"not a named prior.*normal\(mean, sd\)"),
        ("x", "normal(0)", r"normal\(mean, sd\)"),
        ("x", "normal(0, 1, sd=2)", "wrong arguments"),
        ("x", "normal(0, -1)", "sd = -1"),
        ("x", "normal(value, 1)", "needs a number"),
        ("x", "uniform(2, 1)", "allows no value"),
        ("x", "jeffreys", "improper"),
        ("x", PriorSpec(dist="half_normal(1)", upper=-1), "allows no value"),
        ("sigma", "uniform(-2, -1)", "allows no value"),
    ],
)
def test_a_bad_family_is_refused(key, spec, message):
    with pytest.raises(InputError, match=message):
        build_prior(key, spec, key)


@pytest.mark.parametrize("fields", [{}, {"dist": "flat", "log_density": "0"}])
def test_a_prior_needs_exactly_one_density(fields):
    with pytest.raises(pydantic.ValidationError, match="either"):
        PriorSpec(**fields)


def test_a_key_covers_its_column_before_its_term_before_the_rest():
    frame = simulated(30, 2).assign(g=list("abc") * 10)
    priors = {
        "g": "normal(1, 1)",
        "g[T.c]": "normal(2, 1)",
        "poly(x0,2)": "normal(3, 1)",
        "I(.5*`x1`^2)": "normal(4, 1)",
        "x1:x0": "normal(5, 1)",
        "*": "normal(6, 1)",
    }
    problem = prepare("y ~ g + poly(x0, 2) + I(.5 * x1**2) + x0:x1", frame, priors)
    assert [
        prior.normal[0] for prior in problem.priors.between(problem.parameters.coefficients)
    ] == [6, 1, 2, 3, 3, 4, 5]


def test_a_prior_for_an_absent_term_is_refused_with_the_terms(line):
    with pytest.raises(InputError, match=r"'x'.*'Intercept', 'center\(x\)'"):
        prepare("y ~ center(x)", line, {"x": "flat"})


def test_a_log_density_that_is_nan_in_part_gets_a_note(line):
    (note,) = prepare("y ~ x", line, {"x": {"log_density": "log(value) - value"}}).notes
    assert note.code == "prior_undefined"


EXPRESSIONS = st.recursive(
    st.sampled_from(["value", "value", "0.5", "2", "30"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "**"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "log", "exp", "abs", "lgamma"]), inner)
    ),
    max_leaves=5,
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(text=EXPRESSIONS, key=st.sampled_from(["x", "*", "sigma"]))
def test_any_log_density_is_refused_or_gives_finite_draws(line, text, key):
    try:
        sampler = prepare("y ~ x", line, {key: {"log_density": f"-{text}"}}).sampler
    except InputError:
        return
    generator = np.random.default_rng(0)
    assert np.isfinite(sampler.advance(sampler.start(generator, 0), generator, 50)).all()


@pytest.mark.parametrize(("power", "is_proper"), [(0.1, False), (0.25, False), (0.3, True)])
def test_a_tail_that_overflows_is_judged_nearer_in(power, is_proper):
    prior = build_prior("x", PriorSpec(log_density=f"-{power} * log(1 + value**4)"))
    assert prior.is_proper == is_proper
