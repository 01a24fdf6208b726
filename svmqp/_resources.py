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
import threadpoolctl

from svmqp._threadsafe import kept_whole_across_forks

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
    """Without any that was built with no threads, as SCS's is, whose one thread is no limit."""
    found = threadpoolctl.ThreadpoolController().select(user_api="blas")
    threaded = [each for each in found.info() if each.get("threading_layer") != "disabled"]
    return found.select(filepath=[each["filepath"] for each in threaded])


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


def _set_threads(library: Any, count: int) -> None:
    """threadpoolctl 3.8 gives OpenBLAS to the first thread that sets it, and ignores the others.

    A limit that one fit sets must be lifted by whichever ends last, and must not shut out the
    user's own calls, so this goes past that rule.
    """
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


def _is_limited_by_thread(library: Any) -> bool:
    """Whether a limit holds only in the thread that sets it, as it does from threadpoolctl 3.8."""
    if not hasattr(threadpoolctl.OpenBLASController, "clear_controlling_thread"):
        return False
    kind = library.internal_api
    return kind == "mkl" or (kind == "openblas" and library.threading_layer == "openmp")


def _lift(limited: dict[Any, int]) -> None:
    """Give each library its threads back, unless someone has set another limit meanwhile."""
    while limited:
        library, count = limited.popitem()
        if library.num_threads == 1:
            _set_threads(library, count)


class _Cores:
    """Borrows the threads that BLAS was allowed, for tiles that each run BLAS on one thread.

    Taking the count from BLAS honours threadpoolctl, OMP_NUM_THREADS and joblib's limits on its
    workers. It also keeps NumPy's and SciPy's separate BLAS pools from spinning against each other.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 1
        #: The threads that libraries had before: those with one limit for the whole process, and
        #: under each thread that holds the cores, those with a limit for each thread.
        self.shared: dict[Any, int] = {}
        self.holders: dict[int, dict[Any, int]] = {}
        kept_whole_across_forks(self.lock, self._forget_other_threads)

    @contextmanager
    def held(self) -> Iterator[int]:
        thread = threading.get_ident()
        if thread in self.holders:
            yield self.count
            return
        try:
            self._take(thread)
            yield self.count
        finally:
            with self.lock:
                _lift(self.holders.pop(thread, {}))
                if not self.holders:
                    _lift(self.shared)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Give the threads back to BLAS for one large factorisation."""
        with self.held():
            self._set_borrowed(lent=True)
            try:
                yield
            finally:
                self._set_borrowed(lent=False)

    def _take(self, thread: int) -> None:
        with self.lock:
            allowed = {library: library.num_threads for library in _blas().lib_controllers}
            is_first = not self.holders
            if is_first:
                self.count = min(allowed.values()) if allowed else _threads_asked_for()
            own = self.holders[thread] = {}
            for library, count in allowed.items():
                if count > 1 and (is_first or _is_limited_by_thread(library)):
                    (own if _is_limited_by_thread(library) else self.shared)[library] = count
                    _set_threads(library, 1)

    def _set_borrowed(self, lent: bool) -> None:
        with self.lock:
            for library, before in (self.shared | self.holders[threading.get_ident()]).items():
                _set_threads(library, before if lent else 1)

    def _forget_other_threads(self) -> None:
        thread = threading.get_ident()
        if thread in self.holders:
            self.holders = {thread: self.holders[thread]}
        else:
            self.holders = {}
            _lift(self.shared)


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

    def assist() -> None:
        with cores.held():
            drain()

    with cores.held() as count:
        helpers = [_pool(os.getpid()).submit(assist) for _ in range(min(count, len(items)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[position] for position in range(len(items))]
