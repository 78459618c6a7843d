"""What a user writes to ask for a regression."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from models.problem import ModelSpec
from models.regression.families import FAMILIES
from models.regression.named_priors import NAMED_PRIORS, signature
from tabular.formula.design import Design
from tabular.formula.levels import spell
from tabular.spec import Name, Spec

MAX_CATEGORIES = 100

FamilyName = Literal[
    "gaussian", "student_t", "bernoulli", "binomial", "poisson", "negative_binomial", "ordinal"
]
PriorText = Annotated[str, Field(max_length=2000)]


class PriorSpec(Spec):
    """A named prior or a log-density of your own, with optional bounds."""

    dist: PriorText | None = Field(None, description="A named prior, such as `normal(0, 10)`")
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
    """Regression in one of seven families, with group terms, and any prior on each parameter."""

    kind: Literal["regression"]
    formula: str = Field(
        description="Wilkinson notation, with interactions, categories, functions such as `log`, "
        "`poly` and `bs`, arithmetic in `I()`, `offset()`, and group terms such as `(1 + x | g)`",
        examples=["y ~ center(x)"],
    )
    family: FamilyName = Field("gaussian", description="The response's distribution")
    link: Literal["logit", "probit", "log", "identity"] | None = Field(
        None,
        description="`logit` (the default) or `probit`, for `bernoulli`, `binomial` and `ordinal`. "
        "Counts have `log`, and the others `identity`",
    )
    trials: Name | None = Field(None, description="For `binomial`: the column of totals")
    count: Name | None = Field(
        None, description="A column of whole numbers: how many observations each row stands for"
    )
    levels: list[Name | bool | int | float] | None = Field(
        None,
        min_length=2,
        max_length=MAX_CATEGORIES,
        description="For `ordinal`, or a `bernoulli` response that is not yes/no: the answers "
        "from low to high",
    )
    priors: dict[str, PriorText | PriorSpec] = Field(
        default_factory=dict,
        description="Keyed by a parameter's label, by a formula's term, by `*` for all other "
        "coefficients, or by `sd`, `sd[g]`, `cor`, `cor[g]` or `cutpoint`. Correlations take "
        "`lkj(eta)`. The other named priors are "
        + ", ".join(f"`{signature(name)}`" for name in NAMED_PRIORS),
        examples=[{"Intercept": "normal(0, 100)", "center(x)": "symmetric_slope"}],
    )

    @model_validator(mode="after")
    def _fits_the_family(self) -> Self:
        links = FAMILIES[self.family].links
        if self.link not in (None, *links):
            raise ValueError(f"the {self.family} family's `link` is {' or '.join(links)}")
        if self.family == "binomial" and self.trials is None:
            raise ValueError(
                "the binomial family needs `trials`, the column of totals; "
                "for a yes/no response, the family is bernoulli"
            )
        if self.family != "binomial" and self.trials is not None:
            raise ValueError("`trials` is for the binomial family")
        if self.levels is not None:
            if self.family not in ("bernoulli", "ordinal"):
                raise ValueError("`levels` is for the ordinal and bernoulli families")
            if self.family == "bernoulli" and len(self.levels) > 2:
                raise ValueError("a bernoulli response has two `levels`; for more, use ordinal")
            if len(set(map(spell, self.levels))) < len(self.levels):
                raise ValueError("`levels` names an answer twice")
        return self

    def is_linear(self, design: Design) -> bool:
        """Whether the linear engine fits it."""
        return self.family == "gaussian" and not design.group_terms
