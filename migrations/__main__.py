"""`python -m migrations "Add a column"` drafts a migration from the changes to the schema."""

import sys
import tempfile

from alembic import command
from alembic.script import ScriptDirectory

from store.database import Database
from store.migrate import alembic_config, migrate

with tempfile.TemporaryDirectory() as folder:
    database = Database(f"sqlite:///{folder}/draft.db")
    migrate(database, views={})
    with database.write() as connection:
        config = alembic_config(connection)
        number = len(list(ScriptDirectory.from_config(config).walk_revisions())) + 1
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
