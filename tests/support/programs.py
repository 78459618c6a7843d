"""Finding the programs that some tests drive, and waiting for them."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest


def program(name):
    """The program's path. Without it a test skips, except in CI."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120):
    """Poll until the condition is truthy, and return it."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return result
