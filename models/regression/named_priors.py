"""The named priors, written in the same language as a user's own log-density."""

import ast
import math
from typing import NamedTuple

from models.regression.log_density import constant, translate
from sampler.regression.prior import Prior
from tabular.arithmetic import parse_expression
from tabular.messages import InputError


class NamedPrior(NamedTuple):
    arguments: tuple[str, ...]
    log_density: str
    lower: float = -math.inf


NAMED_PRIORS = {
    "flat": NamedPrior((), "0"),
    "jeffreys": NamedPrior((), "-log(value)", 0),
    "symmetric_slope": NamedPrior((), "-1.5 * log1p(value * value)"),
    "normal": NamedPrior(("mean", "sd"), "-0.5 * ((value - mean) / sd)**2"),
    "student_t": NamedPrior(
        ("df", "loc", "scale"), "-(df + 1) / 2 * log1p(((value - loc) / (scale * sqrt(df)))**2)"
    ),
    "cauchy": NamedPrior(("loc", "scale"), "-log1p(((value - loc) / scale)**2)"),
    "laplace": NamedPrior(("loc", "scale"), "abs(value - loc) / -scale"),
    "uniform": NamedPrior(("low", "high"), "0"),
    "half_normal": NamedPrior(("sd",), "-0.5 * (value / sd)**2", 0),
    "half_cauchy": NamedPrior(("scale",), "-log1p((value / scale)**2)", 0),
    "half_student_t": NamedPrior(
        ("df", "scale"), "-(df + 1) / 2 * log1p((value / (scale * sqrt(df)))**2)", 0
    ),
    "exponential": NamedPrior(("rate",), "-rate * value", 0),
    "gamma": NamedPrior(("shape", "rate"), "(shape - 1) * log(value) - rate * value", 0),
    "inverse_gamma": NamedPrior(("shape", "scale"), "-(shape + 1) * log(value) - scale / value", 0),
    "lognormal": NamedPrior(("mean", "sd"), "-log(value) - 0.5 * ((log(value) - mean) / sd)**2", 0),
}
# With a shape of 0.001, half of a gamma's mass lies below the least float. The second term stands
# in for all that lies below `tiny`, with the same mass.
_SPIKY_GAMMA = (
    "logaddexp((shape - 1) * log(value + tiny),"
    " (shape - 1) * log(tiny) - log(shape) - value / tiny) - rate * value"
)
_TINY = 1e-150
_SIGNED = {"mean", "loc", "low", "high"}
_LARGEST = 1e40


def _argument_names(name: str) -> tuple[str, ...]:
    return ("eta",) if name == "lkj" else NAMED_PRIORS[name].arguments


def signature(name: str) -> str:
    arguments = _argument_names(name)
    return f"{name}({', '.join(arguments)})" if arguments else name


def named_prior(text: str, subject: str) -> Prior:
    """The prior that text such as `normal(0, 10)` stands for."""
    match parse_expression(text, subject):
        case ast.Name(name) if name in NAMED_PRIORS:
            given = _arguments(name, [], [], subject)
        case ast.Call(ast.Name(name), positional, keywords) if name in NAMED_PRIORS:
            given = _arguments(name, positional, keywords, subject)
        case _:
            raise InputError(
                f"{subject} is {text!r}, which is not a named prior. Use one of "
                f'{", ".join(map(signature, NAMED_PRIORS))}; or give {{"log_density": "..."}}.'
            )
    named = NAMED_PRIORS[name]
    log_density = _SPIKY_GAMMA if name == "gamma" and given["shape"] < 1 else named.log_density
    return Prior(
        translate(parse_expression(log_density, subject), subject, given | {"tiny": _TINY}),
        given.get("low", named.lower),
        given.get("high", math.inf),
        (given["mean"], given["sd"]) if name == "normal" else None,
    )


def lkj_shape(text: str, subject: str) -> float:
    """The eta of `lkj(eta)`."""
    match parse_expression(text, subject):
        case ast.Call(ast.Name("lkj"), positional, keywords):
            return _arguments("lkj", positional, keywords, subject)["eta"]
    raise InputError(f"{subject} must be lkj(eta), such as lkj(2), with no bounds.")


def _arguments(
    name: str, positional: list[ast.expr], keywords: list[ast.keyword], subject: str
) -> dict[str, float]:
    expected = _argument_names(name)
    trees = dict(zip(expected, positional, strict=False))
    trees |= {str(keyword.arg): keyword.value for keyword in keywords}
    if set(trees) != set(expected) or len(positional) + len(keywords) != len(expected):
        raise InputError(f"{subject} has the wrong arguments. Write it as {signature(name)}.")
    given = {argument: constant(tree, subject) for argument, tree in trees.items()}
    for argument, number in given.items():
        least = -_LARGEST if argument in _SIGNED else 1 / _LARGEST
        if not least <= number <= _LARGEST:
            raise InputError(
                f"{subject} has {argument} = {number:g}. It must be "
                f"{'' if argument in _SIGNED else 'positive, '}between {least:g} and {_LARGEST:g}."
            )
    return given
