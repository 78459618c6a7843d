"""Mark the keys that may read what concerns all owners"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "api_keys",
        sa.Column("is_operator", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
