"""The probit model as a job describes it. The descriptions are the API's documentation."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Discriminator, Field, Tag

from models.problem import ModelSpec
from tabular.spec import Name, Spec

Blanks: TypeAlias = Literal["missing", "no", "no_if_answered"]
Numbers: TypeAlias = float | list[float] | list[list[float]]


class JoinedItems(Spec):
    """Each respondent's picks are joined in one cell, such as `tea;coffee`."""

    column: Name = Field(description="The column that holds the picks")
    separator: str = Field(";", min_length=1, description="What stands between two picks")
    options: list[Name] | None = Field(
        None,
        min_length=1,
        description="The options to look for, which may contain the separator. "
        "Default: every option in the column",
    )


class LongItems(Spec):
    """There is one row per pick."""

    id: Name = Field(description="The column that says whose pick a row is")
    column: Name = Field(description="The column that says what was picked")
    options: list[Name] | None = Field(
        None,
        min_length=1,
        description="The options to look for. Default: every option in the column",
    )


def _form(items: Any) -> str:
    """Tell the forms apart first, so that a mistake is reported for one form and not for three."""
    if isinstance(items, dict):
        return "long" if "id" in items else "joined"
    if isinstance(items, LongItems):
        return "long"
    return "joined" if isinstance(items, JoinedItems) else "columns"


Items: TypeAlias = Annotated[
    Annotated[list[Name], Field(min_length=1), Tag("columns")]
    | Annotated[JoinedItems, Tag("joined")]
    | Annotated[LongItems, Tag("long")],
    Discriminator(_form),
]


class PriorSpec(Spec):
    """Normal coefficients and the correlations of an inverse-Wishart covariance.

    Arrays cover every item in order, those that everybody or nobody picked included.
    """

    form: Literal["identified", "edwards_allenby"] = Field(
        "identified",
        description="`identified`: the prior describes the coefficients as they are reported. "
        "`edwards_allenby`: the published prior, which describes them before each item's "
        "utility is scaled to unit variance",
    )
    beta_mean: Numbers | None = Field(
        None, description="The coefficients' mean: a number, or items × terms. Default: 0"
    )
    beta_variance: Numbers | None = Field(
        None,
        description="The coefficients' variance: a number, items × terms, or the covariance "
        "matrix of all coefficients, taken item by item. Default: standard deviations of 2.5 "
        "for the intercept at the covariates' means, 1 for each standard deviation of a numeric "
        "term, and 1.5 for the difference between two levels; under `edwards_allenby`, 100",
    )
    df: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="The inverse-Wishart's degrees of freedom, above items − 1. Default: "
        "items + 1, which makes each correlation uniform",
    )
    scale: float | list[list[float]] | None = Field(
        None,
        description="The inverse-Wishart's scale: a multiple of the identity, or a matrix of "
        "items × items. Default: 1",
    )
    units: Literal["standardised", "data"] | None = Field(
        None,
        description="Whether `beta_mean` and `beta_variance` apply to centred and scaled "
        "covariates, or to the data's own units. Default: `data` if either is given",
    )


class ProbitSpec(ModelSpec):
    """A multivariate probit: yes/no items whose latent utilities are correlated."""

    kind: Literal["probit"] = "probit"
    items: Items | None = Field(
        None,
        description="The yes/no columns, or where to find picks that are joined in one cell or "
        "listed one per row. Default: every yes/no column that is not a covariate or the count",
    )
    covariates: str | None = Field(
        None,
        description="The right-hand side of a formula, such as `age + region`. "
        "Default: an intercept only",
    )
    count: Name | None = Field(
        None, description="A column of whole numbers: how many respondents each row stands for"
    )
    blanks: Blanks | None = Field(
        None,
        description="What a blank answer means. `no_if_answered` reads it as no, but leaves out "
        "rows with no pick at all. Default: `missing` if the items hold explicit noes, otherwise "
        "`no`; it must be given if there are no explicit noes and some rows have no pick",
    )
    prior: PriorSpec = Field(default_factory=PriorSpec)
    item_attributes: dict[str, dict[Name, float]] = Field(
        default_factory=dict,
        description="Facts about the items that may explain the components, such as "
        '`{"price": {"tea": 2.5, "coffee": 3.2}}`',
    )

    @property
    def text_columns(self) -> frozenset[str]:
        if isinstance(self.items, LongItems):
            return frozenset({self.items.id, self.items.column})
        return frozenset({self.items.column} if isinstance(self.items, JoinedItems) else ())
