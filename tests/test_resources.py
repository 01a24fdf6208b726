import os
import subprocess
import sys
import textwrap

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from svmqp import _resources

V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
V2 = ("memory.max", "memory.current", "inactive_file")


def left_in(root, membership, names, groups):
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/cgroup").write_text(membership)
    for group, (limit, usage, cached) in groups.items():
        folder = root / "sys/fs/cgroup" / group
        folder.mkdir(parents=True, exist_ok=True)
        (folder / names[0]).write_text(f"{limit}\n")
        (folder / names[1]).write_text(f"{usage}\n")
        (folder / "memory.stat").write_text(f"anon 7\n{names[2]} {cached}\n")
    return list(_resources._left_by_cgroups(root))


@pytest.mark.parametrize(
    ("membership", "names", "groups", "left"),
    [
        ("0::/\n", V2, {"": (1000, 400, 50)}, [650]),
        ("0::/pod/job\n", V2, {"pod/job": ("max", 10, 0), "pod": (500, 300, 0)}, [200]),
        ("0::/job\n", V2, {"job": ("max", 10, 0)}, []),
        ("5:cpu:/\n4:memory:/docker/a:b\n", V1, {"memory": (900, 800, 100)}, [200]),
        ("4:memory:/a\n0::/\n", V1, {"memory/a": (90, 10, 0), "memory": (70, 20, 0)}, [80, 50]),
    ],
)
def test_each_limiting_cgroup_says_what_it_leaves(tmp_path, membership, names, groups, left):
    assert left_in(tmp_path, membership, names, groups) == left


def test_a_system_without_cgroups_sets_no_limit(tmp_path):
    assert not list(_resources._left_by_cgroups(tmp_path))


def test_the_guards_follow_the_tightest_limit(monkeypatch):
    monkeypatch.setattr(_resources, "_left_by_cgroups", lambda: [2**40, 3 * 2**25])
    assert _resources.affordable(2**26) == 2**25
    assert "0.1 GB is free" in _resources.memory_shortage(2**27)


@pytest.mark.parametrize(("asked", "count"), [("1", 1), ("3,2", 3), ("99", 8), ("0", 8), ("x", 8)])
def test_with_no_blas_in_sight_the_threads_follow_the_environment(monkeypatch, asked, count):
    monkeypatch.setattr(_resources, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    with _resources.cores.held() as threads:
        assert threads == count


def output_of(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not enforce these limits.")
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_under_a_ulimit_the_cache_takes_what_there_is(kind, used):
    code = f"""
        import numpy as np, psutil
        from svmqp import Problem, solve

        X = np.random.default_rng(0).normal(size=(9000, 2))
        problem, process = Problem(X, X[:, 0] > 0, kernel="rbf"), psutil.Process()
        limit = process.memory_info().{used} + 600 * 2**20  # A full cache would take 1024 MB.
        process.rlimit(psutil.{kind}, (limit, limit))
        print(solve(problem).status)
    """
    assert output_of(code, OMP_NUM_THREADS="1") == "certified"
