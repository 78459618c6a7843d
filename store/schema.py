"""The tables. Times are seconds since 1970 on the database's clock."""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only for a key of exactly this type.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _belongs_to(parent: str, name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(parent, ondelete="CASCADE"), primary_key=True)


datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("is_inline", sa.Boolean, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("columns", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("stored_bytes", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Index(None, "owner", "number"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.id"), nullable=False, index=True),
    sa.Column("model", sa.JSON, nullable=False),
    sa.Column("sampling", sa.JSON, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("input_notes", sa.JSON, nullable=False),
    sa.Column("result_notes", sa.JSON, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("extends", sa.Text),
    sa.Column("origin", sa.BigInteger),
    sa.Column("is_prior_only", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("losses", sa.Integer, nullable=False),
    sa.Column("runs_alone", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("worker", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
    sa.Column("sampling_seconds", sa.Double, nullable=False),
    sa.Column("draws_shape", sa.JSON(none_as_null=True)),
    sa.Column("stored_bytes", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("queued_at", sa.Double),
    sa.Column("claimed_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.UniqueConstraint("owner", "idempotency_key"),
    sa.Index(None, "status", "owner", "number"),
    sa.Index(None, "owner", "number"),
    sa.Index(None, "owner", "name", "number"),
    sa.Index(None, "owner", "claimed_at"),
    sa.Index(None, "status", "owner", "sampling_seconds", "number"),
    sa.Index(None, "status", "runs_alone", "number"),
)


def _parts(name: str, parent: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        _belongs_to(parent, "parent"),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


dataset_parts = _parts("dataset_parts", "datasets.id")  # an Arrow file
state_parts = _parts("state_parts", "jobs.id")  # the chains' state, as a .npz file

draw_blocks = sa.Table(
    "draw_blocks",
    metadata,
    _belongs_to("jobs.id", "job"),
    sa.Column("chain", sa.Integer, primary_key=True),
    sa.Column("first_draw", sa.BigInteger, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),  # draws × parameters, row by row
)

results = sa.Table(
    "results",
    metadata,
    _belongs_to("jobs.id", "job"),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("records", sa.Text, nullable=False),  # a JSON array of objects
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("read_only", sa.Boolean, nullable=False),
    sa.Column("is_operator", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("revoked_at", sa.Double),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("event", sa.Text, primary_key=True),
    sa.Column("bucket", sa.Integer, primary_key=True),
    sa.Column("events", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)
