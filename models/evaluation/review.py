"""The notes that any kind of model gets once it has been fitted."""

from typing import Any

import numpy as np

from models.evaluation.influence import influence_notes
from models.evaluation.priors import prior_findings, prior_notes
from models.evaluation.residuals import repeated_id_notes, shape_notes
from models.problem import Fit
from tabular.messages import Note


def review(fit: Fit[Any]) -> list[Note]:
    # A prior that holds a slope back leaves a trend, and the wrong family leaves any pattern.
    # Neither is a second fault.
    has_conflict = (prior_findings(fit)["diagnosis"] == "conflict").any()
    misfits = _binary_response(fit) or [
        *shape_notes(fit, ignoring="trend" if has_conflict else None),
        *influence_notes(fit),
    ]
    return [*misfits, *prior_notes(fit), *repeated_id_notes(fit)]


def _binary_response(fit: Fit[Any]) -> list[Note]:
    observed = fit.problem.observed
    responses = observed.responses
    least, most = np.nanmin(responses), np.nanmax(responses)
    is_two_valued = least < most and ((responses == least) | (responses == most)).all()
    if observed.is_discrete or len(observed) < 3 or not is_two_valued:
        return []
    message = (
        f"{observed.names[0]!r} is always {least:g} or {most:g}, but the model takes it for a "
        "measurement, so it can predict impossible values and its intervals are unreliable. "
        "Fit it with the family bernoulli."
    )
    return [Note(code="binary_response", message=message)]
