import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import General, InputError, bench
from svmqp._bench.results.store import Store, opened
from svmqp._bench.suites.fingerprint import fingerprint
from tests.bench.made_up import VERSION_1, keys, record, stored, write
from tests.compare.outsiders import Doing
from tests.reference import blobs

pytestmark = pytest.mark.usefixtures("no_workers", "no_page")

SMALL = {"data": {"blobs": blobs()}, "solvers": "interior", "penalties": "l1", "C": [1, 2]}


def test_a_finished_benchmark_runs_nothing_again(tmp_path):
    first = bench(tmp_path, **SMALL)
    before = (tmp_path / "results.jsonl").read_bytes()
    again = bench(tmp_path, **SMALL | {"C": [2.0, 1.0, 1]})
    assert (tmp_path / "results.jsonl").read_bytes() == before
    assert again.to_dict() == first.to_dict()
    assert "4 of the 4 runs are already done." in again.notices


@settings(max_examples=20)
@given(share=st.floats(0, 1), zeros=st.sampled_from([0, 0, 9]))
@pytest.mark.slow
def test_a_file_cut_anywhere_resumes_to_each_record_once(tmp_path_factory, share, zeros):
    out = tmp_path_factory.mktemp("cut")
    bench(out, **SMALL)
    whole, expected = (out / "results.jsonl").read_bytes(), keys(stored(out))
    left = whole[: int(share * (len(whole) - 1))]
    (out / "results.jsonl").write_bytes(left + b"\0" * zeros)
    bench(out, **SMALL)
    assert keys(stored(out)) == expected
    assert (out / "results.jsonl").read_bytes().startswith(left[: left.rfind(b"\n") + 1])


def test_a_file_saved_by_an_editor_resumes(tmp_path):
    bench(tmp_path, **SMALL)
    lines = (tmp_path / "results.jsonl").read_text().splitlines()
    edited = "\ufeff" + "\r\n".join([lines[0], "", lines[3]])
    (tmp_path / "results.jsonl").write_bytes(edited.encode())
    result = bench(tmp_path, **SMALL)
    assert "2 of the 4 runs are already done." in result.notices
    assert len(bench(tmp_path, report_only=True).to_frame()) == 4


@pytest.mark.parametrize(
    ("more", "total"),
    [({"solvers": ["interior", "auto"]}, 6), ({"repeats": 2}, 8), ({"C": [1, 2, 3]}, 6)],
)
def test_a_benchmark_can_grow(tmp_path, more, total):
    bench(tmp_path, **SMALL)
    before = stored(tmp_path)
    bench(tmp_path, **SMALL | more)
    assert stored(tmp_path)[:4] == before and len(set(keys(stored(tmp_path)))) == total


def nudged():
    X, y = blobs()
    X[7, 1] += 1e-12
    return X, y


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tol": 1e-4}, "tol was 1e-06 and is now 0.0001"),
        ({"time_limit": 3}, "time_limit was 10.0 and is now 3.0"),
        ({"memory_limit": 100}, "memory_limit was"),
        ({"threads": 2}, "threads was"),
        ({"seed": 1}, "seed was"),
        ({"data": {"blobs": nudged()}}, "the data 'blobs' has changed"),
        ({"data": {"blobs": (blobs()[0], -blobs()[1])}}, "the data 'blobs' has changed"),
        ({"data": {"other": blobs()}}, "runs with data 'blobs'"),
        ({"solver_options": {"interior": {"max_iter": 3}}}, "'interior' has changed"),
        ({"solvers": "clarabel"}, "runs with solver 'interior'"),
        ({"C": 1}, "runs with C 2.0"),
        ({"kernels": "rbf"}, "runs with kernel 'linear'"),
    ],
)
def test_other_settings_or_data_are_never_mixed_in(tmp_path, change, words):
    bench(tmp_path, **SMALL)
    before = stored(tmp_path)
    with pytest.raises(InputError, match=words):
        bench(tmp_path, **SMALL | change)
    assert stored(tmp_path) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "make", "edited"),
    [
        ("penalties", lambda: General(lambda u: u**2), lambda: General(lambda u: u**3)),
        ("kernels", lambda: lambda A, B: A @ B.T, lambda: lambda A, B: A @ B.T + 1),
        ("solvers", lambda: Doing("x", lambda p: None), lambda: Doing("x", lambda p: 1 / 0)),
    ],
)
def test_users_code_resumes_until_it_is_edited(tmp_path, name, make, edited):
    for _ in range(2):
        assert len(bench(tmp_path, **SMALL | {name: [make()]}).to_frame()) == 4
    with pytest.raises(InputError, match="has changed"):
        bench(tmp_path, **SMALL | {name: [edited()]})


SCRIPT = """
import dataclasses
X = {unused}
STEP = {step}
def helper(problem): return problem.X * STEP
@dataclasses.dataclass
class Mine:
    words: frozenset = frozenset(["a", "b", "c", "d"])
    def run(self, problem): return [helper(problem) for _ in self.words if _ in {{"a", "z"}}]
solver = Mine()
solver.itself = solver
"""


def test_a_fingerprint_follows_helpers_and_constants_and_nothing_else():
    def of(**blanks):
        exec(SCRIPT.format(**blanks), scope := {"__name__": "__main__"})
        return fingerprint(scope["solver"])

    assert of(step=1, unused=0) == of(step=1, unused=5) != of(step=2, unused=0)


@pytest.mark.slow
def test_a_fingerprint_is_the_same_in_another_process():
    code = SCRIPT.format(step=1, unused=0) + (
        "from svmqp._bench.suites.fingerprint import fingerprint; print(fingerprint(solver))"
    )
    command = [sys.executable, "-c", code]
    seeds = ({"PYTHONHASHSEED": seed} for seed in "12")
    assert len({subprocess.check_output(command, env=os.environ | seed) for seed in seeds}) == 1


def test_records_of_version_1_open_and_resume(tmp_path):
    shutil.copy(VERSION_1 / "results.jsonl", tmp_path)
    opened_again = bench(tmp_path, report_only=True).to_dict()["runs"]
    assert keys(opened_again) == keys(stored(VERSION_1))
    for old in stored(VERSION_1):
        assert any(old.items() <= run.items() for run in opened_again)
    resumed = bench(tmp_path, VERSION_1 / "suite.toml")
    assert "15 of the 15 runs are already done." in resumed.notices


def test_a_field_from_a_later_release_is_ignored_and_a_doubled_line_counts_once(tmp_path):
    write(tmp_path, [record("a", joules=3), record("a", joules=3)])
    assert len(Store(tmp_path).records) == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("{broken", "line 2: not a benchmark record: it is not JSON"),
        ("[1]", "no format version"),
        (json.dumps(record("b", format=5)), "Upgrade svmqp"),
        (json.dumps(record("b", seconds="fast")), "'seconds' is not valid"),
        (json.dumps(record("b", seconds=float("nan"))), "'seconds' is not valid"),
        (json.dumps(record("b", status="great")), "'status' is not valid"),
        (json.dumps({"format": 1}), "it has no 'data'"),
        (json.dumps(record("b", tol=1e-3)), "another benchmark"),
        (json.dumps(record("b", digests={"data": "0"})), "the data 'a' has changed"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, words):
    (tmp_path / "results.jsonl").write_text(f"{json.dumps(record('a'))}\n{line}\n")
    with pytest.raises(InputError, match=words):
        bench(tmp_path, report_only=True)


def test_a_file_of_something_else_is_left_alone(tmp_path):
    (tmp_path / "results.jsonl").write_text("my notes")
    with pytest.raises(InputError, match="line 1"):
        bench(tmp_path, **SMALL)
    assert (tmp_path / "results.jsonl").read_text() == "my notes"


def test_two_benchmarks_cannot_share_a_folder_but_a_report_can(tmp_path):
    with opened(write(tmp_path, [record("a")])):
        with pytest.raises(InputError, match="another benchmark is running"):
            bench(tmp_path, **SMALL)
        assert len(bench(tmp_path, report_only=True).to_frame()) == 1


def test_a_report_alone_needs_records_and_takes_no_settings(tmp_path):
    with pytest.raises(InputError, match="there are no records"):
        bench(tmp_path, report_only=True)
    with pytest.raises(InputError, match="Leave out tol"):
        bench(write(tmp_path, [record("a")]), report_only=True, tol=1e-3)


def test_out_must_be_a_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be used as a folder"):
        bench(tmp_path / "file", **SMALL)


@pytest.mark.parametrize("name", ["results.csv", "report.html"])
@pytest.mark.parametrize("has_records", [False, True])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name, has_records):
    if has_records:
        bench(tmp_path, **SMALL)
    (tmp_path / name).write_text("format,data\nmine,1\n")
    for arguments in [SMALL, {"report_only": True}][: 1 + has_records]:
        with pytest.raises(InputError, match=f"{name}: svmqp did not write this file"):
            bench(tmp_path, **arguments)
    assert (tmp_path / name).read_text() == "format,data\nmine,1\n"
    assert (tmp_path / "results.jsonl").exists() == has_records


def test_the_data_is_never_replaced_even_if_it_looks_like_a_report(tmp_path):
    table = '"format","data","y"\n' + "".join(f"{i % 3},{i},{'ab'[i > 4]}\n" for i in range(10))
    (tmp_path / "results.csv").write_text(table)
    with pytest.raises(InputError, match="would replace the data file"):
        bench(tmp_path, **SMALL | {"data": tmp_path / "results.csv"})
    assert (tmp_path / "results.csv").read_text() == table
