"""Cores and memory: how much there is, and how work is spread over it."""

from __future__ import annotations

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
import psutil
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

# Bytes that are not worth the time of a look at the limits.
_NEGLIGIBLE = 2**25
# Work that cannot shrink may take this share of the free memory, and a cache one part in so many.
# The rest is for temporary arrays and for other programs.
_USABLE_SHARE, _CACHE_PARTS = 0.8, 3
# For cgroup v2 and v1: the limit, the usage, and the file cache in it that the kernel would drop.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}

Item = TypeVar("Item")
Result = TypeVar("Result")


def free_memory() -> float:
    """The bytes that this process can still take: within the machine, its container and ulimit."""
    limits = [psutil.virtual_memory().available, *_left_by_cgroups(), *_left_by_rlimits()]
    return max(min(limits), 0)


def _left_by_rlimits() -> Iterator[float]:
    if sys.platform == "linux":  # Other systems do not enforce them.
        import resource

        for kind, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), used)


def _left_by_cgroups(root: Path = Path("/")) -> Iterator[float]:
    for limit, usage, reclaimable in _limiting_cgroups(root):
        with suppress(OSError, ValueError):
            stat = dict(map(str.split, usage.with_name("memory.stat").read_text().splitlines()))
            yield limit - int(usage.read_text()) + int(stat.get(reclaimable, 0))


@cache
def _limiting_cgroups(root: Path) -> list[tuple[int, Path, str]]:
    """A group's ancestors limit it too. In a container, the top of the mount is its own group."""
    lines, found = [], []
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller not in _CGROUP_FILES:
            continue
        limit_file, usage_file, reclaimable = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError):  # No such group, or a limit of "max".
                limit = int((folder / limit_file).read_text())
                if limit < psutil.virtual_memory().total:
                    found.append((limit, folder / usage_file, reclaimable))
    return found


def memory_shortage(needed: float) -> str | None:
    """Say why ``needed`` bytes will not fit, or None if they will."""
    if needed < _NEGLIGIBLE:
        return None
    free = free_memory()
    if needed < _USABLE_SHARE * free:
        return None
    return f"needs about {needed / 2**30:,.1f} GB of memory, and {free / 2**30:,.1f} GB is free"


def affordable(wanted: float) -> float:
    """``wanted`` bytes, or fewer if they would take too much of the free memory."""
    return wanted if wanted < _NEGLIGIBLE else min(wanted, free_memory() / _CACHE_PARTS)


def slices(count: int, step: int, first: int = 0) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(first, count, step)]


def even_slices(count: int, parts: int) -> list[slice]:
    return slices(count, math.ceil(count / parts))


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _threads_asked_for() -> int:
    """For a BLAS that threadpoolctl cannot see, such as Apple's Accelerate."""
    counts = [joblib.cpu_count()]
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        text = os.environ.get(name, "").partition(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            counts.append(int(text))
    return min(counts)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="svmqp")


class _Cores:
    """Borrows the threads that BLAS was allowed, for tiles that each run BLAS on one thread.

    Taking the count from BLAS honours threadpoolctl, OMP_NUM_THREADS and joblib's limits on its
    workers. It also keeps NumPy's and SciPy's separate BLAS pools from spinning against each other.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.count = 1
        self.limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[int]:
        with self.lock:
            if self.holders == 0:
                allowed = [library.num_threads for library in _blas().lib_controllers]
                self.count = min(allowed) if allowed else _threads_asked_for()
                self.limiter = _blas().limit(limits=1)
            self.holders += 1
        try:
            yield self.count
        finally:
            with self.lock:
                self.holders -= 1
                if self.holders == 0:
                    self.limiter.restore_original_limits()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Give the threads back to BLAS for one large factorisation."""
        with self.held() as count, _blas().limit(limits=count):
            yield


cores = _Cores()


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], worth_it: bool = True
) -> list[Result]:
    """``work`` on each item, on all cores. ``work`` should release the GIL, and not spread."""
    if len(items) <= 1 or not worth_it:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    queue = list(enumerate(items))[::-1]

    def drain() -> None:
        try:
            while True:
                try:
                    position, item = queue.pop()
                except IndexError:
                    return
                results[position] = work(item)
        finally:
            queue.clear()  # After Ctrl-C or an error, the other threads stop too.

    with cores.held() as count:
        helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(count, len(items)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[position] for position in range(len(items))]
