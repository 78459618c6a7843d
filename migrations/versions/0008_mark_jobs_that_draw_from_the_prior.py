"""Mark the jobs that draw from the prior alone"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "jobs", sa.Column("is_prior_only", sa.Boolean(), nullable=False, server_default=sa.false())
    )
