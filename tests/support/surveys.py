import numpy as np
import pandas as pd

from models.probit.prepare import prepare
from models.probit.spec import ProbitSpec
from tabular.limits import Limits
from tabular.reading.inline import read_inline


def prepared(data, limits=None, **spec):
    return prepare(ProbitSpec(**spec), as_read(data), limits or Limits())


def as_read(data):
    data = data.to_dict("list") if isinstance(data, pd.DataFrame) else data
    return read_inline(data, Limits()).frame


def survey(rows=200):
    """Three unrelated items, and nothing to note about them."""
    generator = np.random.default_rng(0)
    picks = (generator.random((rows, 3)) < 0.4).astype(int)
    return pd.DataFrame(picks, columns=["tea", "milk", "jam"])


def respelled(frame, yes, no):
    return frame.map({1: yes, 0: no}.get)


def labelled(frame, label=str):
    return pd.DataFrame({name: frame[name].map({1: label(name)}) for name in frame})


def heights(rows=200):
    return np.random.default_rng(1).normal(1.7, 0.1, rows)


def note(problem, code):
    (message,) = [note.message for note in problem.notes if note.code == code]
    return message


def assert_same_posterior(actual, expected):
    assert (actual.items, actual.terms) == (expected.items, expected.terms)
    first, second = actual.posterior, expected.posterior
    np.testing.assert_array_equal(first.answers, second.answers, strict=True)
    np.testing.assert_array_equal(first.design, second.design, strict=True)
    np.testing.assert_array_equal(first.to_user_units, second.to_user_units)
    for ours, theirs in zip(first.prior, second.prior, strict=True):
        np.testing.assert_array_equal(ours, theirs)
