"""Starts or joins a Ray cluster, with nothing sent anywhere else, and sizes workers to it."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from harness import InputError
from harness.errors import one_line

LOOPBACK = "127.0.0.1"


@contextmanager
def on_loopback() -> Iterator[None]:
    """Ray processes that start inside this listen on 127.0.0.1 alone, and send no telemetry.

    Ray swaps a loopback address for a public one unless clusters are switched off. With the dashboard and
    usage statistics both off, it still starts an API server whose only module probes the clouds' metadata
    addresses; no setting stops that, so that server is not started. `patch` raises if a later Ray moves
    either of these, which is better than starting without them.
    """
    quiet = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, quiet),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server", lambda *_, **__: None),
    ):
        yield


def connect(address: str | None) -> None:
    """Join the cluster at an address, or start a local one. A program's own connection is kept."""
    if ray.is_initialized():
        return
    quietly = {"log_to_driver": False, "logging_level": logging.ERROR}
    if address is None:
        with on_loopback():
            ray.init("local", _node_ip_address=LOOPBACK, include_dashboard=False, **quietly)
        return
    try:
        where = urlsplit(address if "://" in address else f"//{address}")
        if address != "auto":
            if where.port is None:
                raise ValueError("it has no port")
            # Ray itself would go on trying for minutes.
            socket.create_connection((where.hostname, where.port), timeout=10).close()
        if where.hostname in (LOOPBACK, "localhost"):
            with on_loopback():
                ray.init(address, **quietly)
        else:
            ray.init(address, **quietly)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Can't join a Ray cluster at {address} ({one_line(error)}). "
            "Give the HOST:PORT that `ray start --head` printed."
        ) from error


@dataclass(frozen=True)
class Size:
    """What one worker takes."""

    cpus: int
    gpus: int

    @classmethod
    def choose(cls, cpus: int | None, gpus: int | None) -> "Size":
        nodes = _nodes()
        gpus = int(any(node.gpus for node in nodes)) if gpus is None else gpus
        return cls(cpus or (1 if gpus else min((node.cpus for node in nodes if node.cpus), default=1)), gpus)

    def room(self) -> int:
        """How many such workers the living nodes hold."""
        return sum(
            min(node.cpus // self.cpus, node.gpus // self.gpus) if self.gpus else node.cpus // self.cpus
            for node in _nodes()
        )


def _nodes() -> list[Size]:
    resources = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return [Size(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in resources]
