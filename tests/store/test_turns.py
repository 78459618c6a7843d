"""Who gives way to whom, and how a lost job is tried again, on both databases."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from store import jobs, queue
from store.checkpoints import Checkpoint
from store.claim import Outcome
from store.job import Status

DONE = Outcome(Status.SUCCEEDED, {}, [], {"summary": "[]"})
EXPIRED = -1


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(queue, "GRACE_SECONDS", -1)


def claim(database, lease_seconds=60, worker="worker"):
    return queue.claim_next(database, worker, lease_seconds)


def after(seconds, claim):
    """The claim, once its job has sampled for so long in all."""
    claim.save(Checkpoint(io.BytesIO(b"state"), np.zeros((1, 1, 1)), 0, seconds))
    return claim


def test_a_lone_job_keeps_its_place(database, submit):
    submit()
    lone = after(100, claim(database))
    assert queue.shortest_successor(lone) is None
    assert queue.give_way(lone) is lone


def test_no_job_gives_way_to_one_that_has_only_just_arrived(database, submit, monkeypatch):
    monkeypatch.setattr(queue, "GRACE_SECONDS", 60)
    submit()
    running = after(100, claim(database))
    submit("south")
    assert queue.shortest_successor(running) is None


def test_owners_take_turns_however_many_jobs_they_have_and_lose_nothing(database, submit):
    for owner in ["north"] * 5 + ["south", "east"]:
        submit(owner)
    held, served = claim(database), []
    for _ in range(9):
        served.append(held.job.owner)
        held = queue.give_way(after(held.job.sampling_seconds + 3, held))
        assert (held.job.losses, held.job.runs_alone) == (0, False)
    assert served == ["north", "south", "east"] * 3


def test_only_one_of_an_owners_jobs_gives_way_to_a_newcomer(database, submit):
    for _ in range(4):
        submit()
    running = [after(3, claim(database, worker=f"worker {number}")) for number in range(4)]
    submit("south")
    with ThreadPoolExecutor(4) as pool:
        held = list(pool.map(queue.give_way, running))
    assert sorted(each.job.owner for each in held) == ["north", "north", "north", "south"]


def test_an_owner_with_an_even_share_gives_way_to_no_other(database, submit):
    for owner in ("north", "south", "south"):
        submit(owner)
    north, _ = after(100, claim(database)), claim(database)
    assert queue.give_way(north) is north


def test_a_short_job_gets_past_its_owners_long_ones(database, submit):
    first, second = submit(), submit()
    held = queue.give_way(after(60, claim(database)))
    assert held.job.id == second.id
    assert queue.give_way(after(100, held)) is held
    held = queue.give_way(after(130, held))
    assert held.job.id == first.id
    short = submit()
    assert queue.shortest_successor(held) == 0
    assert queue.give_way(held).job.id == short.id


def test_jobs_lost_together_are_retried_alone_and_only_the_guilty_one_fails(database, submit):
    guilty, innocent = submit(), submit("south")
    claim(database, EXPIRED), claim(database, EXPIRED)
    later = submit("east")
    for _ in range(2):
        queue.recover_lost(database)
        assert claim(database, EXPIRED).job.id == guilty.id
        with pytest.raises(queue.WorkerReservedError):
            claim(database)
    queue.recover_lost(database)
    assert jobs.get(database, "north", guilty.id).status == "failed"
    retried = claim(database)
    assert (retried.job.id, retried.job.losses) == (innocent.id, 1)
    assert claim(database, worker="another worker").job.id == later.id


def test_a_busy_worker_is_cleared_for_a_lost_job_for_one_turn(database, submit):
    lost, other = submit(), submit("south")
    claim(database, EXPIRED)
    running = claim(database)
    queue.recover_lost(database)
    with pytest.raises(queue.WorkerReservedError):
        claim(database)
    alone = queue.give_way(running)
    assert alone.job.id == lost.id
    assert queue.give_way(alone).job.id == other.id
    assert claim(database).job.id == lost.id


def test_a_job_is_never_failed_for_a_loss_in_company(database, submit):
    job, _ = submit(), submit("south")
    for _ in range(4):
        claim(database, EXPIRED), claim(database, EXPIRED)
        queue.recover_lost(database)
        queue.hand_back(queue.give_way(queue.give_way(claim(database))))
    job = jobs.get(database, job.owner, job.id)
    assert (job.status, job.losses) == ("queued", 4)
