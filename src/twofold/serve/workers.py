"""Runs a server's processes: workers that answer requests, and one at a time that syncs. The parent only watches."""

import _thread
import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from twofold.cores import model_threads
from twofold.errors import TwofoldError
from twofold.serve.counters import Counters
from twofold.serve.rates import RateLimiter

log = logging.getLogger(__name__)

_IS_LINUX = sys.platform == "linux"
# Forked workers share the memory of what is imported, and keep what `opentelemetry-instrument` has set up.
_PROCESSES: Any = multiprocessing.get_context("fork" if _IS_LINUX else "spawn")
# Each worker holds the models, and connections to a server store. On more cores, a worker's models get more threads.
_MOST_WORKERS = 8
_GRACE_SECONDS = 8  # For the requests in flight. Docker kills after 10.
_LARGEST_HEAD = 65_536  # The bytes of a request's URL and headers that a worker holds while it waits for the rest.
_TICK_SECONDS = 0.2
_RESTART_SECONDS = 1.0
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def default_workers() -> int:
    return min(model_threads(), _MOST_WORKERS)


def shared_limiter() -> RateLimiter:
    return RateLimiter(lock=_PROCESSES.Lock())


def shared_counters() -> Counters:
    return Counters(lock=_PROCESSES.Lock())


def listen(host: str, port: int, workers: int) -> list[socket.socket]:
    """A socket for each worker. Linux deals connections out among them, where one worker would take a whole burst."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        first = socket.create_server((host, port), family=family)  # Fails if the port is taken, even by a twofold.
        listeners = [first] * workers
        if _IS_LINUX and workers > 1:
            port = first.getsockname()[1]
            first.close()
            listeners = [socket.create_server((host, port), family=family, reuse_port=True) for _ in range(workers)]
    except OSError as error:
        raise TwofoldError(f"Cannot listen on {host}:{port}: {error.strerror}. Pick another with --port.") from error
    for listener in listeners:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listeners


class Supervisor:
    """Run it with no store open and no thread running, as neither survives a fork."""

    def __init__(self, make_app: Callable[[], ASGIApp], listeners: Sequence[socket.socket]) -> None:
        self._make_app, self._listeners = make_app, listeners
        # Children stop when this pipe closes, which it also does when the parent is killed.
        self._lifeline = _PROCESSES.Pipe(duplex=False)
        self._has_served = _PROCESSES.RawValue("b", 0)
        self._should_stop = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_should_stop", True))

    def run(self, job: Callable[[], None] | None = None, interval: float = 0) -> None:
        """Until SIGTERM or SIGINT. The `job` runs now, and then at each interval once the last run has ended."""
        _keep_to_one_heap()
        gc.freeze()  # Otherwise each worker's garbage collector would write to the shared memory pages.
        workers, jobs, due = [self._start_worker(one) for one in self._listeners], list[BaseProcess](), 0.0
        try:
            while not self._should_stop:
                jobs = [one for one in jobs if one.is_alive()]
                if job and self._has_served.value and not jobs and time.monotonic() >= due:
                    jobs, due = [self._start(_run_job, job, self._listeners)], time.monotonic() + interval
                if wait([one.sentinel for one in workers], _TICK_SECONDS):
                    time.sleep(_RESTART_SECONDS)
                    workers = list(map(self._living, workers, self._listeners))
        finally:
            for end in (*self._lifeline, *self._listeners):
                end.close()
            deadline = time.monotonic() + _GRACE_SECONDS + 1
            for child in (*workers, *jobs):
                child.join(max(deadline - time.monotonic(), 0))
                child.kill()

    def _living(self, worker: BaseProcess, listener: socket.socket) -> BaseProcess:
        if worker.exitcode is None or self._should_stop:
            return worker
        if worker.exitcode > 0 and not self._has_served.value:
            raise TwofoldError("The server could not start. The lines above say why.")
        log.warning("Worker %s ended with status %s. Another takes its place.", worker.pid, worker.exitcode)
        return self._start_worker(listener)

    def _start_worker(self, listener: socket.socket) -> BaseProcess:
        threads = max(model_threads() // len(self._listeners), 1)
        return self._start(_serve, self._make_app, listener, threads, self._has_served)

    def _start(self, target: Callable[..., None], *arguments: Any) -> BaseProcess:
        child: BaseProcess = _PROCESSES.Process(target=target, args=(self._lifeline, *arguments))
        child.start()
        return child


def _keep_to_one_heap() -> None:
    """glibc gives each thread a heap that keeps what the thread has freed. Threads that share the GIL need only one."""
    if _IS_LINUX and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def _is_not_about_an_upgrade(record: logging.LogRecord) -> bool:
    """uvicorn warns twice for each request that offers another protocol, though it answers the request as usual."""
    return not record.getMessage().startswith(("Unsupported upgrade request", "No supported WebSocket library"))


def _serve(lifeline: Any, make_app: Callable[[], ASGIApp], listener: socket.socket, threads: int, served: Any) -> None:
    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            served.value = 1
            await super().main_loop()

    os.environ["TWOFOLD_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Having stopped, uvicorn raises the signal again.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        app = make_app()
    except TwofoldError as error:
        log.error("%s", error)
        sys.exit(1)
    config = uvicorn.Config(
        app,
        # httptools is a little faster, but it has no limit on a request's head. It also loses the body of a request
        # that offers to upgrade to HTTP/2, as Java's standard client does.
        http="h11",
        h11_max_incomplete_event_size=_LARGEST_HEAD,
        ws="none",
        access_log=False,  # It would record everyone's questions, which only the opt-in logs may do.
        log_level="warning",
        server_header=False,
        proxy_headers=False,  # `authentication` reads them, from the proxies that are named.
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    logging.getLogger("uvicorn.error").addFilter(_is_not_about_an_upgrade)
    server = Server(config)
    _stop_with_parent(lifeline, lambda: setattr(server, "should_exit", True))
    server.run([listener])
    gc.freeze()  # A spawned process would collect all its objects as it ends, which takes longer than stopping.
    sys.exit(not server.started)


def _run_job(lifeline: Any, job: Callable[[], None], listeners: Sequence[socket.socket]) -> None:
    def leave(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Once, so that the job can close what it has open.
        sys.exit()

    for listener in listeners:
        listener.close()
    if hasattr(os, "nice"):
        os.nice(5)  # Searches get the cores first. Any lower, and a busy server would starve the job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, leave)
    _stop_with_parent(lifeline, lambda: _thread.interrupt_main(signal.SIGTERM))
    job()


def _stop_with_parent(lifeline: Any, stop: Callable[[], None]) -> None:
    def watch() -> None:
        wait([ours])
        stop()
        time.sleep(_GRACE_SECONDS + 1)
        os._exit(1)

    ours, parents = lifeline
    parents.close()
    threading.Thread(target=watch, daemon=True).start()
