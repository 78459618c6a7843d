"""How far a job has come."""

import math
from typing import Literal

from pydantic import BaseModel, Field

from sampler.plan import worst
from sampler.run import Run

Phase = Literal["queued", "preparing", "warmup", "sampling", "summarising", "finished"]


class Progress(BaseModel):
    phase: Phase = "queued"
    fraction: float = Field(0, description="An estimate from 0 to 1, which never falls")
    draws: int = Field(0, description="Kept so far, per chain")
    thin: int = Field(1, description="One sweep in this many is kept")
    min_ess: float | None = Field(None, description="The worst bulk or tail ESS at the last check")
    max_rhat: float | None = Field(None, description="The worst R-hat at the last check")
    seconds_left: float | None = Field(None, description="An estimate of the sampling still to do")

    def after(self, run: Run, seconds_left: float) -> "Progress":
        ess, rhat = worst(run.convergence)
        if ess is None:  # a resumed run knows nothing of the checks before it
            ess, rhat = self.min_ess, self.max_rhat
        return Progress(
            phase="warmup" if run.is_warming_up else "sampling",
            # The last tenth is held back: the next check may ask for more draws.
            fraction=max(self.fraction, 0.9 * run.fraction),
            draws=run.draws.shape[1],
            thin=run.thin,
            min_ess=ess,
            max_rhat=rhat if rhat and math.isfinite(rhat) else None,
            seconds_left=round(max(seconds_left, 0), 1),
        )

    def at(self, phase: Phase) -> "Progress":
        fraction = 1.0 if phase == "finished" else self.fraction
        return self.model_copy(update={"phase": phase, "fraction": fraction, "seconds_left": None})
