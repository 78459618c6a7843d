"""Record jobs' turns, and the size of what is stored"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _size(table: str, column: str, condition: str) -> str:
    return f"(SELECT coalesce(sum(length({column})), 0) FROM {table} WHERE {condition})"


def upgrade() -> None:
    # Copied, since SQLite renames no table while a user's own view lacks the `bi_*` views.
    op.create_table(
        "counters",
        sa.Column("event", sa.Text(), primary_key=True),
        sa.Column("bucket", sa.Integer(), primary_key=True),
        sa.Column("events", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
    op.execute("INSERT INTO counters SELECT * FROM tallies")
    op.drop_table("tallies")
    op.add_column("jobs", sa.Column("queued_at", sa.Double()))
    op.add_column("jobs", sa.Column("claimed_at", sa.Double()))
    op.add_column(
        "jobs", sa.Column("runs_alone", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for table in ("jobs", "datasets"):
        op.add_column(
            table, sa.Column("stored_bytes", sa.BigInteger(), nullable=False, server_default="0")
        )
    op.execute(f"""
        UPDATE jobs SET queued_at = created_at, claimed_at = started_at, stored_bytes =
            {_size("draw_blocks", "data", "job = jobs.id")}
            + {_size("state_parts", "data", "parent = jobs.id")}
            + {_size("results", "records", "job = jobs.id")}""")
    file_size = _size("dataset_parts", "data", "parent = datasets.id")
    op.execute(f"UPDATE datasets SET stored_bytes = {file_size}")
    op.drop_index("ix_jobs_owner_started_at", "jobs")
    for columns in (
        ["owner", "claimed_at"],
        ["status", "owner", "sampling_seconds", "number"],
        ["status", "runs_alone", "number"],
    ):
        op.create_index(op.f(f"ix_jobs_{'_'.join(columns)}"), "jobs", columns)
