"""Claims, leases and fencing, on both databases."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa

from store import checkpoints, counters, jobs, queue, schema
from store.checkpoints import Checkpoint
from store.claim import Outcome
from store.errors import ClaimLostError, NotFoundError, QueueFullError
from store.job import Status
from store.migrate import migrate
from store.parts import PART_BYTES

DONE = Outcome(Status.SUCCEEDED, {}, [], {"summary": "[]"})
EXPIRED = -1


def claim(database, lease_seconds=60):
    return queue.claim_next(database, "worker", lease_seconds)


def checkpoint(draws, first_new_draw=0):
    return Checkpoint(io.BytesIO(b"state"), draws, first_new_draw, 1.0)


def test_racing_workers_claim_each_job_once(database, submit):
    submitted = sorted(submit().id for _ in range(12))
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: claim(database), range(24)))
    assert sorted(each.job.id for each in claims if each) == submitted


def test_a_backlog_does_not_starve_another_owner(database, submit):
    for owner in ["north"] * 4 + ["south"] * 2:
        submit(owner)
    served = []
    while claimed := claim(database):
        served.append(claimed.job.owner)
        claimed.finish(DONE)
    assert served == ["north", "south", "north", "south", "north", "north"]


def test_a_job_knows_how_many_share_its_workers_cores(database, submit):
    for _ in range(3):
        submit()
    first, second = claim(database), claim(database)
    elsewhere = queue.claim_next(database, "another worker", 60)
    assert (first.jobs_on_this_worker(), elsewhere.jobs_on_this_worker()) == (2, 1)
    second.finish(DONE)
    assert first.jobs_on_this_worker() == 1


def test_the_queue_limit_is_per_owner(submit):
    submit(max_queued=1)
    with pytest.raises(QueueFullError, match="BAYESD_MAX_QUEUED_JOBS"):
        submit(max_queued=1)
    assert submit("south", max_queued=1).status == "queued"


def test_an_attempt_that_lost_its_lease_can_write_nothing(database, submit):
    job = submit()
    stale = claim(database, EXPIRED)
    assert [each.id for each in queue.recover_lost(database)] == [job.id]
    current = claim(database)
    assert queue.recover_lost(database) == []
    for write in (
        lambda: stale.renew({}),
        lambda: stale.save(checkpoint(np.zeros((1, 1, 1)))),
        lambda: stale.finish(DONE),
        lambda: stale.fail("late"),
        lambda: queue.hand_back(stale),
        lambda: queue.give_way(stale),
    ):
        with pytest.raises(ClaimLostError):
            write()
    current.finish(DONE)
    with pytest.raises(ClaimLostError):
        current.finish(DONE)
    assert {each.event: each.events for each in counters.read(database)} == {
        "lost": 1,
        "succeeded": 1,
    }


def test_the_third_loss_fails_a_job_and_handing_back_is_no_loss(database, submit):
    job = submit()
    statuses = []
    for _ in range(3):
        queue.hand_back(claim(database))
        claim(database, EXPIRED)
        queue.recover_lost(database)
        statuses.append(jobs.get(database, job.owner, job.id).status)
    assert statuses == ["queued", "queued", "failed"]
    assert "lost 3 times" in jobs.get(database, job.owner, job.id).error


def test_draws_are_stored_in_small_rows_and_a_repeated_save_is_harmless(database, submit):
    job, draws = submit(), np.random.default_rng(0).normal(size=(2, 700, 1000))
    claimed = claim(database)
    claimed.save(checkpoint(draws[:, :100]))
    claimed.save(checkpoint(draws, 100))
    claimed.save(checkpoint(draws, 100))
    job = jobs.get(database, job.owner, job.id)
    np.testing.assert_array_equal(checkpoints.read_draws(database, job), draws)
    assert max(block.nbytes for _, _, block in checkpoints.blocks(database, job)) <= PART_BYTES


@pytest.mark.parametrize("ending", [jobs.cancel, jobs.delete])
def test_cancelling_or_deleting_frees_the_draws(database, submit, ending):
    job = submit()
    claim(database).save(checkpoint(np.zeros((2, 5, 3))))
    job = jobs.get(database, job.owner, job.id)
    ending(database, job.owner, job.id)
    with database.read() as connection:
        for table in (schema.draw_blocks, schema.state_parts):
            assert connection.scalar(sa.select(sa.func.count()).select_from(table)) == 0
    with pytest.raises(NotFoundError):
        checkpoints.read_draws(database, job)


def test_a_nul_in_a_name_does_not_break_the_views(database, submit):
    migrate(database, views={"rates": {"item": str}})
    submit()
    records = json.dumps([{"item": "a\0b"}, {"item": "\\u0000"}])
    claim(database).finish(Outcome(Status.SUCCEEDED, {}, [], {"rates": records}))
    with database.read() as connection:
        with_nul, lookalike = connection.exec_driver_sql("SELECT item FROM bi_rates").scalars()
    assert (with_nul[0], lookalike) == ("a", "\\u0000")
