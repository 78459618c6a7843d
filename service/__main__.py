"""`python -m service` is the `bayesd` command, for a checkout that is not installed."""

from service.cli.commands import app

if __name__ == "__main__":
    app(prog_name="bayesd")
