"""What a user may ask of the chains, and the plan that follows from it."""

import dataclasses
import secrets

from pydantic import Field

from models.problem import Problem
from models.variables import label_bytes
from sampler.plan import MAX_RHAT, Plan, worst
from sampler.run import Run
from tabular.limits import Footprint, Limits
from tabular.messages import Note
from tabular.spec import Spec

_MOST_SWEEPS = 10**9
_NON_FINITE_SHARE = 0.01


class Sampling(Spec):
    """By default the run goes on until it has converged, with at least 1,000 draws a chain."""

    chains: int = Field(4, ge=1, le=10**6)
    target_ess: int = Field(
        400, ge=1, le=_MOST_SWEEPS, description="The bulk and tail ESS that every parameter needs"
    )
    max_seconds: float = Field(3600, gt=0, description="Sampling stops here, converged or not")
    seed: int | None = Field(None, ge=0, lt=2**63, description="Default: drawn and recorded")
    draws: int | None = Field(
        None, ge=1, le=_MOST_SWEEPS, description="Keep this many per chain, then stop"
    )
    warmup: int | None = Field(
        None, ge=0, le=_MOST_SWEEPS, description="Sweeps spent tuning. Default: the model's own"
    )
    thin: int = Field(1, ge=1, le=10**6, description="Keep one sweep in this many")
    prior_only: bool = Field(
        False, description="Ignore the response, to see what the prior expects. Never `latest`"
    )

    def filled_in(self, problem: Problem) -> "Sampling":
        warmup = 0 if self.prior_only else problem.sampler.default_warmup
        defaults = {"seed": secrets.randbits(32), "warmup": warmup}
        return self.model_copy(update=defaults | self.model_dump(exclude_none=True))


class JobLimits(Limits):
    """The server's limits for one job, whose chains and draws all take room."""

    sampling: Sampling

    @classmethod
    def of(cls, sampling: Sampling, limits: Limits) -> "JobLimits":
        limits.check("max_chains", sampling.chains)
        return cls(sampling=sampling, **limits.model_dump(include=set(Limits.model_fields)))

    def plan(self, each_draw: int) -> Plan:
        sampling = self.sampling
        return Plan(
            chains=sampling.chains,
            seed=sampling.seed or 0,
            warmup=sampling.warmup or 0,
            thin=sampling.thin,
            draws=sampling.draws,
            target_ess=sampling.target_ess,
            room=self.max_draws_bytes // (sampling.chains * each_draw),
        )

    def check_footprint(self, footprint: Footprint) -> None:
        plan = self.plan(footprint.each_draw)
        # Thinning makes any run fit, but the target needs about that many draws to be left.
        needed = min(plan.first_goal // plan.thin, -(-plan.target_ess // plan.chains))
        self.check(
            "max_draws_bytes",
            plan.chains * needed * footprint.each_draw,
            "Lower `target_ess`, or fit fewer parameters.",
        )
        most_kept = min(plan.capacity, plan.draws or plan.capacity)
        self.check(
            "max_memory_bytes",
            footprint.total(plan.chains, most_kept),
            "Use fewer rows, columns or chains, or shorter names.",
        )


def make_plan(sampling: Sampling, problem: Problem, limits: Limits) -> Plan:
    """Plan a run whose defaults are filled in, or refuse one that is past a limit."""
    assert sampling.seed is not None
    assert sampling.warmup is not None
    sampler, limits = problem.sampler, JobLimits.of(sampling, limits)
    labels = label_bytes(problem.variables)
    each_draw = sampler.parameter_count * sampler.dtype.itemsize
    limits.check_footprint(Footprint(problem.nbytes, sampler.chain_bytes, each_draw, labels))
    # By value, so that a job's filled-in `sampling` repeats its run.
    is_warmup_fixed = sampling.warmup != sampler.default_warmup
    return dataclasses.replace(limits.plan(each_draw), is_warmup_fixed=is_warmup_fixed)


def run_notes(run: Run, sampling: Sampling) -> list[Note]:
    """Where a finished run departs from what was asked."""
    notes = []
    if not run.is_converged:
        notes.append(Note(code="unconverged", message=_why_unconverged(run, sampling)))
    if run.warmup < (sampling.warmup or 0):
        message = f"Time ran out during warm-up, after {run.warmup:,} sweeps."
        notes.append(Note(code="warmup_cut_short", message=message))
    if run.was_slow_to_settle:
        message = (
            f"The chains were slow to settle, so the first {run.warmup:,} sweeps of each were "
            "discarded as warm-up."
        )
        notes.append(Note(code="warmup_extended", message=message))
    if run.thin > sampling.thin:
        message = f"One sweep in {run.thin:,} was kept, to bound the size of the stored draws."
        notes.append(Note(code="thinned", message=message))
    proposals, _, non_finite = (int(counts.sum()) for counts in run.acceptance)
    if non_finite > _NON_FINITE_SHARE * proposals:
        message = (
            f"{non_finite:,} of {proposals:,} trajectories overflowed and were rejected, so the "
            "chains may have missed a part of the posterior. Look for extreme values in the "
            "data, or use narrower priors."
        )
        notes.append(Note(code="non_finite_trajectories", message=message))
    return notes


def _why_unconverged(run: Run, sampling: Sampling) -> str:
    ess, rhat = worst(run.convergence)
    stop = "max_seconds" if run.is_cut_short else "draws"
    found = (
        "too few to judge convergence"
        if ess is None or rhat is None
        else f"with a worst ESS of {ess:,.0f} (target {sampling.target_ess:,}) "
        f"and a worst R-hat of {rhat:.3f} (at most {MAX_RHAT})"
    )
    return (
        f"`{stop}` stopped the chains at {run.draws.shape[1]:,} draws each, {found}. "
        "Do not rely on these results: extend the job."
    )
