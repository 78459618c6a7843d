"""A report's contents: what its kind of model supplies, and what every kind shares."""

from models.evaluation.loo import is_quick
from models.evaluation.priors import prior_findings
from models.evaluation.review import review
from models.reporting import prior_only
from models.reporting.checks import RESIDUAL_PLOTS, check_sentences
from models.reporting.effects import EFFECT_PLOTS, effect_sentences
from models.reporting.outline import SUMMARY, Listing, Outline, Plot, Source
from models.reporting.priors import POSTERIOR_PLOT, prior_sentences
from report.page import Section
from report.text import joined


def _has_high_k(source: Source) -> bool:
    return is_quick(source.fit) and source.table("loo")["n_high_k"][0] > 0


def _has_a_prior_in_question(source: Source) -> bool:
    return len(prior_findings(source.fit)) > 0 and is_quick(source.fit)


_EFFECTS = Listing("effects", "item category predictor unit mean lower upper", 60)
_SHARED_LISTINGS = (
    _EFFECTS,
    Listing("residual-checks", rows=10),
    Listing("loo", "elpd se p_loo n n_high_k", applies=lambda source: is_quick(source.fit)),
    Listing("influence", rows=10, options={"top": 10}, applies=_has_high_k),
    Listing("sensitivity", rows=60, applies=_has_a_prior_in_question),
    SUMMARY,
    Listing("diagnostics", "parameter ess_bulk ess_tail rhat geweke_z thin_by", 10),
)
# By the start of a note's code.
_FAULTS = {
    "misfit": "the model does not fit the data everywhere",
    "influential_rows": "some rows stand apart from the rest",
    "prior_conflict": "a prior conflicts with the data",
    "repeated_ids": "the rows may not be independent",
    "binary_response": "a response with two values is treated as a measurement",
}


def sections(outline: Outline, source: Source) -> list[Section]:
    if source.fit.is_prior_only:
        return [prior_only.SECTION, Section("priors", "Priors", list(outline.priors(source)))]
    # A job from an earlier release lacks the notes of later checks.
    codes = [*source.note_codes, *(note.code for note in review(source.fit))]
    faults = [words for start, words in _FAULTS.items() if any(c.startswith(start) for c in codes)]
    warning = [f"Read what follows with care: {joined(faults)}."] if faults else []
    return [
        Section("findings", "Findings", [*warning, *outline.findings(source)]),
        Section("effects", "Effects", list(effect_sentences(source))),
        Section("checked", "What was checked", [*outline.checks(source), *check_sentences(source)]),
        Section("priors", "Priors", [*outline.priors(source), *prior_sentences(source)]),
    ]


def plots(outline: Outline, source: Source) -> list[Plot]:
    """All but those of the chains."""
    if source.fit.is_prior_only:
        return [prior_only.PRIOR_PLOT]
    offered = *outline.plots, *EFFECT_PLOTS, *RESIDUAL_PLOTS, POSTERIOR_PLOT
    return [plot for plot in offered if plot.applies(source)]


def listings(outline: Outline, source: Source) -> list[Listing]:
    if source.fit.is_prior_only:
        return [_EFFECTS, SUMMARY]
    own = {listing.table for listing in outline.listings}
    shared = [listing for listing in _SHARED_LISTINGS if listing.table not in own]
    return [listing for listing in (*outline.listings, *shared) if listing.applies(source)]
