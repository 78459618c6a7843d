import numpy as np
import pandas as pd
import pytest

from models.probit.kind import PROBIT
from tests.support.fits import fit_model


@pytest.fixture(scope="session")
def scotch_frame(examples):
    return pd.read_csv(examples / "scotch.csv")


@pytest.fixture(scope="session")
def scotch(scotch_frame, examples):
    brands = pd.read_csv(examples / "scotch_brands.csv", index_col="item")
    facts = {name: values.dropna().to_dict() for name, values in brands.items()}
    published = {"item_attributes": facts, "prior": {"form": "edwards_allenby"}}
    return fit_model(PROBIT, published, scotch_frame)


@pytest.fixture(scope="session")
def shoppers_frame():
    """Four items that follow the model, with covariates of every sort and two constant items."""
    generator = np.random.default_rng(5)
    rows = 1500
    frame = pd.DataFrame(
        {
            "age": generator.normal(45, 12, rows),
            "member": generator.integers(2, size=rows),
            "region": generator.choice(["east", "north", "west"], rows),
        }
    )
    shift = 0.04 * (frame.age - 45) + 0.8 * frame.member - 0.9 * (frame.region == "west")
    latents = np.outer(shift, [1, 0.5, -0.7, 0]) + np.array([-0.3, -0.8, 0.1, -1.2])
    latents += generator.multivariate_normal(np.zeros(4), 0.6 * np.eye(4) + 0.4, rows)
    frame[["tea", "coffee", "milk, whole", "jam"]] = (latents > 0).astype(float)
    # Only the old were asked about tea.
    frame.loc[frame.age < 38, "tea"] = np.nan
    return frame.assign(bread=1, caviar=0)


@pytest.fixture(scope="session")
def shoppers(shoppers_frame):
    return fit_model(PROBIT, {"covariates": "age + member + region"}, shoppers_frame, draws=500)
