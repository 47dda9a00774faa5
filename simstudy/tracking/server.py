"""The MLflow UI as one lean process on this machine alone."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from simstudy.core.errors import RunError, StudyError
from simstudy.tracking.store import Store

HOST = "127.0.0.1"
DEFAULT_PORTS = range(5000, 5050)
STARTUP_SECONDS = 180
LEAN = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def free_port(wanted: int | None) -> int:
    for port in DEFAULT_PORTS if wanted is None else [wanted]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise StudyError(f"port {wanted or DEFAULT_PORTS[0]} is not free. Choose another with --port.")


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError, HTTPException:
        return False
    finally:
        connection.close()


def is_ready(server: subprocess.Popen[bytes], port: int) -> bool:
    """Waits until it answers, has stopped, or has had its time."""
    deadline = time.monotonic() + STARTUP_SECONDS
    while not _answers(port):
        if server.poll() is not None or time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


@contextmanager
def serving(store: Store, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """A server that is ready for requests, and is stopped on leaving."""
    command = [sys.executable, "-P", "-m", "mlflow", "server"]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--artifacts-destination", (store.artifacts / "uploads").as_uri()]
    # Any user of the machine can read a command line, and the URI may hold a password.
    variables = os.environ | LEAN | {"MLFLOW_BACKEND_STORE_URI": store.uri}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        server = subprocess.Popen(
            command, cwd=scratch, env=variables, stdout=output, stderr=subprocess.STDOUT
        )
        try:
            if not is_ready(server, port):
                output.seek(0)
                said = store.redacted(output.read().decode(errors="replace"))[-1500:]
                raise RunError(f"the MLflow server did not start:\n{said}")
            yield server
        finally:
            server.terminate()
            server.wait()
