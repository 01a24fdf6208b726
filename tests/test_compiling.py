"""The cache of compiled loops, and the clock that leaves compiling out."""

import pickle
import sys
import time
from types import ModuleType

import pytest
from numba.core import config

from svmqp._compiling import disk_cache
from svmqp._compiling.clock import Deadline, compiler

SOURCE = """
from svmqp._compiling.functions import compiled

SHIFT = {shift}

@compiled
def callee(x):
    return x {operator} settings.FACTOR

@compiled
def caller(x):
    return callee(x) + SHIFT
"""


def release(shift=1, operator="*", factor=2):
    """A function as a new process would have it, with a callee and two kinds of constant."""
    module, settings = ModuleType(__name__), ModuleType("svmqp.settings")
    module.settings, settings.FACTOR = settings, factor
    exec(SOURCE.format(shift=shift, operator=operator), vars(module))
    return module.caller


def was_loaded(function):
    return bool(function.dispatcher.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, compiling_was_announced):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    disk_cache._announce.cache_clear()
    return tmp_path / "svmqp"


def test_compiling_is_announced_once_and_loading_not_at_all(capsys):
    assert (release()(10), release(shift=2)(10)) == (21, 22)
    said = capsys.readouterr()
    assert (said.out, said.err.count("\n"), "compiling" in said.err) == ("", 1, True)
    disk_cache._announce.cache_clear()
    later = release()
    assert (later(10), was_loaded(later), capsys.readouterr().err) == (21, True, "")


def test_no_standard_error_is_needed(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert release()(10) == 21


@pytest.mark.parametrize(
    ("change", "value"), [({"shift": 5}, 25), ({"operator": "-"}, 9), ({"factor": 3}, 31)]
)
def test_another_release_never_runs_the_old_code(change, value):
    assert (release()(10), release(**change)(10), release()(10)) == (21, value, 21)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:999] + bytes(99) + b[1098:]]
)
def test_a_damaged_file_is_replaced(folder, damage):
    release()(10)
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    second, third = release(), release()
    assert (second(10), was_loaded(second), third(10), was_loaded(third)) == (21, False, 21, True)


def test_a_folder_that_cannot_be_written_stops_nothing(folder):
    folder.write_text("A file is in the way.")
    assert release()(10) == 21


def test_files_that_go_unused_are_deleted(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "_MOST_FILES", 2)
    for shift in range(4):
        release(shift)(10)
    assert len(list(folder.iterdir())) == 2


def test_a_deadline_stands_still_while_the_compiler_works(monkeypatch):
    now = [time.perf_counter()]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(compiler, "_spells", [])
    deadline = Deadline.after(10)
    now[0] += 1
    with compiler.working(), compiler.working():
        now[0] += 100
        assert deadline.seconds_left() == pytest.approx(9)
    now[0] += 2
    assert deadline.seconds_left() == pytest.approx(7)
    assert pickle.loads(pickle.dumps(deadline)).seconds_left() == pytest.approx(7)


def test_a_first_call_counts_as_compiling():
    function = release()
    assert not function.dispatcher.signatures
    loaded = time.perf_counter()
    function(10)
    assert compiler.seconds_between(loaded, time.perf_counter()) > 0
