"""What a user writes to ask for a regression."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.problem import ModelSpec
from models.regression.named_priors import NAMED_PRIORS, signature
from tabular.spec import Spec

PriorText = Annotated[str, Field(max_length=2000)]


class PriorSpec(Spec):
    """A family or a log-density of your own, with optional bounds."""

    dist: PriorText | None = Field(None, description="A family, such as `normal(0, 10)`")
    log_density: PriorText | None = Field(
        None,
        description="Arithmetic in `value` with `pi`, `log`, `log1p`, `exp`, `sqrt`, `abs`, "
        "`lgamma`, `logaddexp`, `min` and `max`. It may be unnormalised or improper",
        examples=["-1.5 * log(1 + value**2)"],
    )
    lower: float | None = Field(None, description="The prior is zero below this")
    upper: float | None = Field(None, description="The prior is zero above this")

    @model_validator(mode="after")
    def _has_one_density(self) -> Self:
        if (self.dist is None) == (self.log_density is None):
            raise ValueError(
                "give either `dist` or `log_density`; for bounds alone, dist is 'flat'"
            )
        return self


class RegressionSpec(ModelSpec):
    """Linear regression with normal errors, and any prior on each parameter."""

    kind: Literal["regression"]
    formula: str = Field(
        description="Wilkinson notation, with interactions, categories, `0 +`, `center`, `scale`, "
        "`log`, `poly`, `bs`, `cr`, `C`, arithmetic in `I()`, and back-quoted names",
        examples=["y ~ center(x)"],
    )
    priors: dict[str, PriorText | PriorSpec] = Field(
        default_factory=dict,
        description="Keyed by term, by `sigma` (the errors' standard deviation, by default "
        "`jeffreys`), or by `*` for all other coefficients (by default `flat`). The families are "
        + ", ".join(f"`{signature(name)}`" for name in NAMED_PRIORS),
        examples=[{"Intercept": "normal(0, 100)", "center(x)": "symmetric_slope"}],
    )
