"""Say that stored probits have the published prior, which is no longer the default"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_jobs = sa.table("jobs", sa.column("id"), sa.column("kind"), sa.column("model", sa.JSON))


def upgrade() -> None:
    connection = op.get_bind()
    probits = sa.select(_jobs.c.id, _jobs.c.model).filter_by(kind="probit")
    for job_id, model in connection.execute(probits).all():
        model["prior"] = {"form": "edwards_allenby", **model["prior"]}
        connection.execute(_jobs.update().filter_by(id=job_id).values(model=model))
