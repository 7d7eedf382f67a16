"""Spreading deals over a Ray cluster."""

import contextlib
import itertools
import logging
import os
import socket
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from unittest import mock
from urllib.parse import urlsplit

from solitaire_env.errors import UserError, require

Result = TypeVar("Result")

_CONNECT_SECONDS = 3
_RETRIES = 10  # of a task whose worker dies
_TASKS_PER_CORE = 2
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, this keeps Ray on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
}


class ClusterError(UserError, ConnectionError):
    """A Ray cluster that could not be reached or used."""


@contextlib.contextmanager
def ray_cluster(address: str) -> Iterator[None]:
    """Connect to the Ray cluster at `HOST:PORT`, unless this process is connected already.

    From a machine that is not one of its nodes, use `ray://HOST:PORT`.
    `"local"` starts one on loopback, with no dashboard and no usage reporting, and stops it after.
    """
    require("ray", "ray")
    with mock.patch.dict(os.environ, _LOCAL_SETTINGS if address == "local" else {}):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            if address == "local":
                _start_local()
            else:
                _check_reachable(address)
                ray.init(address, logging_level=logging.ERROR)
            yield
        finally:
            ray.shutdown()


def _start_local() -> None:
    import ray
    from ray._private import node, ray_constants

    # Told to show no dashboard, Ray still starts its process, which asks the cloud providers'
    # metadata services where it runs even when reporting is off. So it is not started at all.
    # The constant mirrors the setting above, in case Ray was imported before that was made.
    with (
        mock.patch.object(node.Node, "start_api_server"),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR)


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    if address != "auto":
        _check_listening(address)
    if "://" not in address and not _is_a_node():
        raise ClusterError(
            f"cannot join the Ray cluster at {address}, as no Ray node runs on this machine: "
            "start one with `ray start --address`, or give ray://HOST:10001"
        )


def _is_a_node() -> bool:
    from ray._private import services

    return bool(services.find_gcs_addresses())


def _check_listening(address: str) -> None:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError("give HOST:PORT, auto or local")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Ray cluster at {address}: {error}") from None


def spread(
    address: str,
    work: Callable[[Sequence[Any]], Iterable[Result]],
    deals: Sequence[Any],
    most_per_task: int,
) -> Generator[Result, None, None]:
    """Yield what `work` yields for each share of the deals, once, even if a worker dies on it."""
    with ray_cluster(address):
        import ray

        cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        size = min(most_per_task, len(deals) // cores + 1)
        task = ray.remote(max_retries=_RETRIES)(_run)
        shared = ray.put(work)
        starts = range(0, len(deals), size)
        waiting = (task.remote(shared, deals[start : start + size]) for start in starts)
        running: list[Any] = list(itertools.islice(waiting, _TASKS_PER_CORE * cores))
        while running:
            [done], running = ray.wait(running)
            running += itertools.islice(waiting, 1)
            try:
                yield from ray.get(done)
            except ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, UserError):
                    raise error.cause from None
                raise


def _run(work: Callable[[Sequence[Any]], Iterable[Result]], deals: Sequence[Any]) -> list[Result]:
    return list(work(deals))
