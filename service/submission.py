"""Accepting jobs. Whatever can be known now is refused now, and leaves nothing behind."""

import hashlib
import logging
from typing import Any

from models.problem import Problem
from models.registry import KINDS
from models.sampling import JobLimits, Sampling, make_plan
from runtime.logs import labelled
from runtime.problems import load_frame
from sampler.cancellation import stop_if_cancelled
from service import VERSION
from service.backend import Backend
from service.intake import storable
from service.results import with_results
from service.schemas import ExtensionRequest, JobRequest
from store import datasets, jobs
from store.checkpoints import DrawsShape
from store.datasets import NewDataset
from store.job import Job, NewJob
from tabular.messages import InputError, LimitError
from tabular.reading.inline import read_inline
from tabular.spec import Spec

log = logging.getLogger(__name__)

_FIXED_BY_THE_CHAINS = ("chains", "seed", "warmup", "thin", "prior_only")


def submit(backend: Backend, owner: str, request: JobRequest, key: str | None = None) -> Job:
    limits = JobLimits.of(request.sampling, backend.settings)
    dataset: str | NewDataset
    if request.dataset is not None:
        stored = datasets.get(backend.database, owner, request.dataset)
        dataset, notes = stored.id, stored.notes
        frame = load_frame(backend.database, request.dataset)
    elif request.data is not None:
        options = request.read.with_text(request.model.text_columns)
        inline = read_inline(request.data, backend.settings, options)
        dataset = storable(inline)
        frame, notes = inline.frame, dataset.notes
    else:
        raise InputError("Give the table as `data`, or an uploaded one's id as `dataset`.")
    problem = KINDS[request.model.kind].prepare(request.model, frame, limits)
    new = NewJob(
        owner=owner,
        name=request.name,
        kind=request.model.kind,
        model=problem.spec.model_dump(mode="json"),
        sampling=_within_ceiling(backend, request.sampling.filled_in(problem), request.sampling),
        input_notes=notes + [note.model_dump() for note in problem.notes],
        version=VERSION,
        is_prior_only=request.sampling.prior_only,
        idempotency_key=key,
        request_digest=_digest(request) if key else None,
    )
    return _enqueue(backend, new, dataset, problem)


def extend(backend: Backend, parent: Job, request: ExtensionRequest, key: str | None) -> Job:
    sampling = _extended_sampling(with_results(parent), request.sampling)
    new = NewJob(
        owner=parent.owner,
        name=request.name or parent.name,
        kind=parent.kind,
        model=parent.model,
        sampling=_within_ceiling(backend, sampling, request.sampling),
        input_notes=parent.input_notes,
        version=VERSION,
        extends=parent.id,
        is_prior_only=parent.is_prior_only,
        idempotency_key=key,
        request_digest=_digest(request) if key else None,
    )
    return _enqueue(backend, new, parent.dataset, backend.results.problem(parent))


def _within_ceiling(backend: Backend, sampling: Sampling, asked: Sampling) -> dict[str, Any]:
    """Refuse a `max_seconds` past the ceiling, and lower one that is a default or inherited."""
    ceiling = backend.settings.max_seconds
    if "max_seconds" in asked.model_fields_set and asked.max_seconds > ceiling:
        raise LimitError(
            f"A `max_seconds` of {asked.max_seconds:,g} is past the limit of {ceiling:,g} (the "
            "setting BAYESD_MAX_SECONDS). A job that runs out of time can be extended."
        )
    return sampling.model_dump() | {"max_seconds": min(sampling.max_seconds, ceiling)}


def _extended_sampling(parent: Job, wanted: Sampling) -> Sampling:
    changes = wanted.model_dump(exclude_unset=True, exclude_none=True)
    before = Sampling.model_validate(parent.sampling).model_dump()
    for name in _FIXED_BY_THE_CHAINS:
        if changes.get(name, before[name]) != before[name]:
            raise InputError(
                f"An extension continues the same chains, so `{name}` stays "
                f"{before[name]}. Submit a new job to change it."
            )
    kept, thin = DrawsShape.of(parent).draws, max(parent.progress["thin"], parent.sampling["thin"])
    if wanted.draws is not None:
        if wanted.draws <= kept:
            raise InputError(
                f"`draws` is the total per chain, and this job has {kept:,}: ask for more."
            )
        changes["thin"] = thin  # the chains may have been thinned further than was asked
    elif "target_ess" in changes or _has_its_draws(parent):
        changes["draws"] = None
    return Sampling.model_validate(parent.sampling | changes)


def _has_its_draws(job: Job) -> bool:
    """Whether a job made all the draws that it asked for, if it asked for any."""
    asked: int = (job.sampling["draws"] or 0) * job.sampling["thin"]
    thin: int = job.progress["thin"]
    return DrawsShape.of(job).draws >= asked // thin


def _digest(request: Spec) -> str:
    return hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()


def _enqueue(backend: Backend, new: NewJob, dataset: str | NewDataset, problem: Problem) -> Job:
    KINDS[new.kind].sampler(problem, is_prior_only=new.is_prior_only)  # refuses improper priors
    make_plan(Sampling.model_validate(new.sampling), problem, backend.settings)
    stop_if_cancelled()
    job = jobs.submit(backend.database, new, dataset, max_queued=backend.settings.max_queued_jobs)
    if (job.request_digest, job.extends) != (new.request_digest, new.extends):
        raise InputError(
            f"This Idempotency-Key belongs to the job {job.id}, which was a different request. "
            "Use a new key for each new job."
        )
    backend.problems.remember(job, problem)
    backend.sweeper.wake()
    with labelled(job=job.id):
        log.info("Accepted")
    return job
