import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def serving(*options):
    for module in ("starlette", "uvicorn", "pebble", "latex2mathml", "ziamath", "httpx"):
        pytest.importorskip(module)
    command = [sys.executable, "-m", "matcalc", "serve", "--port", "0", "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            complaints = server.communicate(timeout=30)[1]
    assert (server.returncode, complaints) == (0, "")


@pytest.fixture(scope="session")
def address():
    with serving("--time-limit", "30") as address:
        yield address


@pytest.fixture
def start_server():
    return serving
