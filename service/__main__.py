"""`python -m service` is the `bayesd` command, for a checkout that is not installed."""

import sys
from pathlib import Path

from service.cli.commands import app

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "client"))  # where a checkout has `bayesd`
    app(prog_name="bayesd")
