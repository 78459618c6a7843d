"""Place extensions with their parents"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_EXTENSIONS = sa.text("SELECT number FROM jobs WHERE extends IS NOT NULL ORDER BY number")

# A deleted parent has left no number. Its extension then yields only to namesakes on newer data.
_SET_ORIGIN = sa.text("""
    UPDATE jobs SET origin = coalesce(
        (SELECT coalesce(parent.origin, parent.number) FROM jobs AS parent
         WHERE parent.id = jobs.extends),
        (SELECT min(coalesce(other.origin, other.number)) - 1 FROM jobs AS other
         JOIN datasets AS theirs ON theirs.id = other.dataset
         JOIN datasets AS ours ON ours.id = jobs.dataset
         WHERE other.owner = jobs.owner AND other.name = jobs.name
           AND other.number < jobs.number AND theirs.number > ours.number),
        number)
    WHERE number = :number""")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("origin", sa.BigInteger()))
    connection = op.get_bind()
    for number in connection.scalars(_EXTENSIONS).all():
        connection.execute(_SET_ORIGIN, {"number": number})
