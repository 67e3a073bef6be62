"""The web server and its daemon, as `toxigen-assets ui` starts them."""

import socket
import subprocess
import time
from contextlib import contextmanager

from conftest import COMMAND

PATIENCE = 180  # seconds, for a busy machine


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(folder, meanwhile=lambda: None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([COMMAND, "ui", "--port", str(port)], cwd=folder) as server:
        try:
            meanwhile()
            wait_until(lambda: listening(port) or server.poll() is not None)
            yield port
        finally:
            server.terminate()
    wait_until(lambda: not listening(port))
