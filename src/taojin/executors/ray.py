"""The Ray engine: an actor for each worker, on a cluster that is already running."""

import math
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import urlsplit

import pyarrow as pa

from taojin import __version__
from taojin.errors import TaojinError, UsageError, import_extra
from taojin.executors.node_check import complaint_of_node
from taojin.executors.pool import SECONDS_A_POLL, Death, Pool, Worker, attempt_task
from taojin.io.storage import STATE_FOLDER, Location
from taojin.plan.failure import Place
from taojin.plan.job import Job
from taojin.shuffle.tasks import Devices, Feed, Observer, Task

ray: Any = import_extra("ray", "ray", "--engine ray")

_SECONDS_TO_CONNECT, _SECONDS_TO_PROBE, _SECONDS_BEFORE_GROWING = 10, 120, 5
_SECONDS_WITHOUT_WORKERS = 900  # a cloud can take ten minutes to bring up a node with GPUs
_MOST_FAILED_STARTS, _MOST_WAITING = 20, 256
_LEAST_FEEDERS, _USUAL_FEEDERS, _MOST_FEEDERS = 2, 8, 16  # workers for one device
_STEPS_OF_A_RESOURCE = 10_000  # Ray counts in these


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Never starts a cluster. A caller's own connection is used, and left open."""
    if ray.is_initialized():
        yield
        return
    address = address if address and address != "auto" else _found_address()
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not (place.hostname and place.port):
            raise UsageError(f"--address takes the head node's HOST:PORT, or auto; not '{address}'")
        socket.create_connection((place.hostname, place.port), _SECONDS_TO_CONNECT).close()  # Ray would try for minutes
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        ray.init(address, log_to_driver=False, logging_level="error")
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise TaojinError(f"cannot connect to the Ray cluster at {address}: {_last_line(error)}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _found_address() -> str:
    """As Ray finds it: in RAY_ADDRESS, or else on this machine."""
    from ray._private import services

    try:
        return str(services.get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise UsageError(
            "no Ray cluster runs on this machine; start one with `ray start`, or give --address HOST:PORT"
        ) from None


def _within_reach() -> dict[str, float]:
    """The resources that the cluster has, or that its autoscaler says it may add."""
    state = ray._private.state.state
    most: dict[str, float] = getattr(state, "get_max_resources_from_cluster_config", dict)() or {}
    return {**most, **ray.cluster_resources()}


def _last_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:300]


class _Actor:
    """It keeps the job, and so loads each model once."""

    def start(self, work: Location, job: Job, version: str, shared: list[Location]) -> str | None:
        self._work, self._job = work, job
        pa.set_cpu_count(1)
        return complaint_of_node(version, shared)

    def attempt(self, task: Task, suspect: Place | None) -> list[Any]:
        """In a list, or Ray would raise an error that is returned."""
        return [attempt_task(self._work, self._job, task, suspect)]


class _RayWorker(Worker):
    def __init__(self, actor: Any, start: Any, accelerators: frozenset[str]) -> None:
        self.actor, self.awaited, self.accelerators, self.is_ready = actor, start, accelerators, False

    def send(self, task: Task, suspect: Place | None) -> None:
        self.awaited = self.actor.attempt.remote(task, suspect)


class RayEngine(Pool):
    """An actor that dies is replaced, and waits for a node with room. Only those that are ready get tasks.

    Actors that wait are also the demand that an autoscaler sees.
    """

    tries = 4

    def __init__(
        self, work: Location, job: Job, observer: Observer, workers: int | None, gpus: float, inputs: list[Location]
    ) -> None:
        super().__init__(work, job, observer)
        self._most, self._gpus, self._workers = workers, gpus, list[_RayWorker]()
        self._last_ready = self._last_spare = time.monotonic()
        self._failed_starts, self._wanted, self._accelerators, self._share = 0, 0, frozenset[str](), gpus
        assert job.out
        self._markers = [folder / f"shared-{uuid.uuid4().hex[:8]}" for folder in (work, job.out / STATE_FOLDER)]
        for marker in self._markers:
            marker.write(b"")
        self._shared, self._job_reference = [*self._markers, *inputs], ray.put(job)

    def __enter__(self) -> Self:
        try:
            self._check_nodes()
        except BaseException:
            self.close()
            raise
        return self

    def run(self, feed: Feed, devices: Devices | None = None) -> None:
        self._last_ready = self._last_spare = time.monotonic()
        self._accelerators, resources = self._choose_accelerators(devices or {}), ray.cluster_resources()
        share, self._share = self._share, self._choose_share(devices or {})
        fitting = [resources.get(each, 0) / self._share for each in self._accelerators] or [resources.get("CPU", 0)]
        self._wanted = self._most or max(int(min(fitting) + 1e-6), 1)
        for worker in [each for each in self._workers if each.accelerators]:
            if (worker.accelerators, share) != (self._accelerators, self._share):
                self._dismiss(worker)
        super().run(feed)
        self._withdraw_demand()

    def _choose_accelerators(self, devices: Devices) -> frozenset[str]:
        chosen, resources = set[str](), ray.cluster_resources()
        for step, able in devices.items():
            if able == ("CPU",) or not self._gpus:
                continue
            reach = _within_reach()
            best = next((each for each in able if reach.get(each, 0) >= self._gpus), able[-1])
            if best == "CPU":
                self.observer.note(f"{step} runs on CPUs, as no node offers a {able[0]}; set `device` to wait for one")
            elif resources.get(best, 0) < self._gpus:
                self.observer.note(f"{step} waits for a node with {self._gpus:g} {best}")
            chosen.add(best)
        return frozenset(chosen - {"CPU"})

    def _choose_share(self, devices: Devices) -> float:
        """Of a device, for each worker. Where they share its model, one for each of its node's cores feeds it."""
        steps = {name: step for name, _, step in self.job.stages}
        if not self._accelerators or not all(
            steps[name].shares_device or able == ("CPU",) for name, able in devices.items()
        ):
            return self._gpus
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        pairs = [(node.get("CPU", 0), node[kind]) for node in nodes for kind in self._accelerators if node.get(kind)]
        feeders = min((int(cores / cards) for cores, cards in pairs), default=_USUAL_FEEDERS)
        feeders = min(max(feeders, _LEAST_FEEDERS), _MOST_FEEDERS)
        if self._most:  # Ray fills one device before the next
            feeders = math.ceil(self._most / (sum(cards for _, cards in pairs) or 1))
        return min(self._gpus, max(_STEPS_OF_A_RESOURCE // feeders, 1) / _STEPS_OF_A_RESOURCE)

    def idle_workers(self) -> Iterator[Worker]:
        suitable = [worker for worker in self._workers if worker.accelerators == self._accelerators]
        for _ in range(self._wanted - len(suitable)):
            self._hire()
        ready, now = [worker for worker in suitable if worker.is_ready], time.monotonic()
        if ready:
            self._last_ready = now
        elif now - self._last_ready > _SECONDS_WITHOUT_WORKERS:
            kind = " and ".join(sorted(self._accelerators)) or "CPU"
            raise TaojinError(f"the Ray cluster has had no room for a {kind} worker in {_SECONDS_WITHOUT_WORKERS} s")
        busy_since, self._last_spare = self._last_spare, now
        yield from (worker for worker in ready if not worker.is_busy)
        self._last_spare = busy_since  # this is reached only if there was a task for each
        if not self._most and now - busy_since > _SECONDS_BEFORE_GROWING:
            self._wanted = max(self._wanted, len(ready) + min(len(ready), _MOST_WAITING))

    def _hire(self) -> None:
        # An accelerator's worker asks for no core, since the idle workers of the other phases hold them all.
        needs = dict.fromkeys(self._accelerators, self._share)
        options = {"num_cpus": 0 if needs else 1, "num_gpus": needs.pop("GPU", 0), "resources": needs}
        actor = ray.remote(_Actor).options(scheduling_strategy="SPREAD", **options).remote()
        start = actor.start.remote(self.work, self._job_reference, __version__, self._shared)
        self._workers.append(_RayWorker(actor, start, self._accelerators))

    def _withdraw_demand(self) -> None:
        """Dismiss the workers that wait for a node, but not those that are only slow to start."""
        cores = int(ray.cluster_resources().get("CPU", 0))
        waiting = [worker for worker in self._workers if not worker.is_ready]
        surplus = max(sum(not worker.accelerators for worker in self._workers) - cores, 0)
        for worker in reversed(waiting):
            if worker.accelerators or (surplus := surplus - 1) >= 0:
                self._dismiss(worker)

    def results(self) -> Iterator[tuple[Worker, Any]]:
        awaited = {worker.awaited: worker for worker in self._workers if worker.is_busy or not worker.is_ready}
        ray.wait(list(awaited), timeout=SECONDS_A_POLL)
        for worker in map(awaited.__getitem__, ray.wait(list(awaited), num_returns=len(awaited), timeout=0)[0]):
            try:
                result = ray.get(worker.awaited)
            except ray.exceptions.RayError as error:
                self._dismiss(worker)
                if worker.is_ready:
                    yield worker, Death(_last_line(error))
                    continue
                self._failed_starts += 1
                if isinstance(error, ray.exceptions.RayTaskError) or self._failed_starts > _MOST_FAILED_STARTS + len(
                    awaited
                ):
                    raise TaojinError(f"a Ray worker cannot start: {_last_line(error)}") from None
                continue
            if worker.is_ready:
                yield worker, result[0]
            elif result:
                raise TaojinError(f"a node that joined the Ray cluster {result}")
            else:
                worker.is_ready, self._failed_starts = True, 0

    def close(self) -> None:
        for worker in list(self._workers):
            self._dismiss(worker)
        for marker in self._markers:
            marker.remove()

    def _dismiss(self, worker: _RayWorker) -> None:
        ray.kill(worker.actor)
        self._workers.remove(worker)

    def _check_nodes(self) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [node for node in ray.nodes() if node["Alive"] and {"CPU", "GPU", "NPU"} & node["Resources"].keys()]
        probe = ray.remote(num_cpus=0, max_retries=0)(complaint_of_node)
        answers = [
            probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
                __version__, self._shared
            )
            for node in nodes
        ]
        for node, answer in zip(nodes, answers, strict=True):
            try:
                complaint = ray.get(answer, timeout=_SECONDS_TO_PROBE)
            except ray.exceptions.RayTaskError as error:
                complaint = f"cannot run taojin ({_last_line(error)}); install it and its extras on every node"
            except ray.exceptions.RayError:  # it is dying, and will get no worker
                continue
            if complaint:
                raise UsageError(f"the Ray node {node['NodeManagerAddress']} {complaint}")
