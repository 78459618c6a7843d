"""Which job a name points to. The routes, the pages, the views and `prune` all ask here.

Of an owner's succeeded jobs with one name, it is the one submitted last. An extension counts as
submitted just after the job that it continues, since its data is no newer. A job that draws from
the prior alone never counts.
"""

import sqlalchemy as sa

from store.job import Status
from store.schema import jobs


def _place(table: sa.FromClause) -> sa.ColumnElement[int]:
    return sa.func.coalesce(table.c.origin, table.c.number)


def _is_result(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return (table.c.status == Status.SUCCEEDED.value) & table.c.is_prior_only.is_(sa.false())


_other = jobs.alias("other")
_namesake = sa.exists().where(
    _other.c.owner == jobs.c.owner,
    _other.c.name == jobs.c.name,
    _is_result(_other),
    _other.c.number != jobs.c.number,
)
_later_namesake = _namesake.where(
    _other.c.number > _place(jobs),  # implied by the next line, but an index can find it
    sa.tuple_(_place(_other), _other.c.number) > sa.tuple_(_place(jobs), jobs.c.number),
)

# Conditions on a row of `jobs`.
IS_LATEST = sa.and_(_is_result(jobs), jobs.c.name.is_not(None), ~_later_namesake.correlate(jobs))
HIDES_AN_OLDER_JOB = IS_LATEST & _namesake.correlate(jobs)
