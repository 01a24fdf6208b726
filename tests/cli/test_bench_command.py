import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
from sklearn.datasets import dump_svmlight_file

from tests.bench.conftest import no_page as no_page
from tests.bench.conftest import no_workers as no_workers
from tests.bench.made_up import keys, stored
from tests.compare.command import svmqp_here as svmqp_here
from tests.compare.outsiders import eventually, has_ended, held_at
from tests.reference import blobs

pytestmark = pytest.mark.slow

GATED = "bench rows --out out --solver tests.compare.outsiders:Gated --penalty l1 --form dual"
GATED += " --C 1 --C 2 --C 3 --C 4 --C 5 --C 6 --tol 1e-5 --time-limit 300"


@pytest.fixture(autouse=True)
def rows(tmp_path):
    dump_svmlight_file(*blobs(), str(tmp_path / "rows"), zero_based=False)


@pytest.fixture
def half_way(tmp_path, monkeypatch):
    """A real command that has recorded two runs of six, and the processes that it started."""
    monkeypatch.setenv("GATE", str(tmp_path))
    (tmp_path / "shut").touch()
    command = [sys.executable, "-m", "svmqp", *GATED.split()]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner started in the background passes on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            held_at(tmp_path)
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_a_run_killed_half_way_resumes_to_each_record_once(half_way, svmqp_here, tmp_path):
    process, workers = half_way
    process.kill()
    eventually(lambda: all(map(has_ended, workers)))
    before = stored(tmp_path / "out")
    assert [each["C"] for each in before] == [1, 2]
    with open(tmp_path / "out/results.jsonl", "a") as file:
        file.write(json.dumps(before[0])[:100])
    (tmp_path / "shut").unlink()

    status, out, err = svmqp_here(*GATED.split(), "--jobs", "2")
    after = stored(tmp_path / "out")
    assert status == 0 and "2 of the 6 runs are already done." in err
    assert after[:2] == before and sorted(each["C"] for each in after) == [1, 2, 3, 4, 5, 6]
    assert {each["status"] for each in after} == {"certified"}
    begun = Counter(map(float, (tmp_path / "runs").read_text().split()))
    assert begun == {1: 1, 2: 1, 3: 2, 4: 1, 5: 1, 6: 1}
    assert out.startswith("gated dual did best")
    assert "gated dual" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_ctrl_c_stops_at_once_and_records_nothing_of_the_broken_run(half_way, tmp_path):
    process, workers = half_way
    process.send_signal(signal.SIGINT)
    err = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "the same command resumes" in err and "Traceback" not in err
    assert len(stored(tmp_path / "out")) == 2
    eventually(lambda: all(map(has_ended, workers)))


@pytest.mark.usefixtures("no_workers", "no_page")
def test_quick_takes_flags_and_prints_json(svmqp_here, tmp_path):
    arguments = ("bench", "--quick", "--out", "a/b", "--solver", "auto", "--json")
    status, out, _ = svmqp_here(*arguments)
    printed, records = json.loads(out), stored(tmp_path / "a/b")
    assert status == 0 and keys(printed["runs"]) == keys(records)
    assert {each["status"] for each in records} == {"certified"}
    for each in records:
        assert (each["format"], each["seed"], each["hardware"]["cores"]) == (4, 0, os.cpu_count())
        assert {"svmqp", "python", "numpy", "cvxpy", "clarabel"} <= set(each["versions"])
    assert json.loads(svmqp_here("bench", "--out", "a/b", "--report-only", "--json").out) == printed


@pytest.mark.usefixtures("no_workers", "no_page")
def test_files_are_read_as_the_flags_say(svmqp_here, tmp_path):
    (tmp_path / "t.csv").write_bytes("side;id;x\ngauche;1;-10\ndroité;2;10\n".encode("cp1252"))
    flags = "--label side --drop id --encoding cp1252 --scale --solver auto --penalty hard"
    status, _, err = svmqp_here("bench", "t.csv", "--out", "out", *flags.split())
    (record,) = stored(tmp_path / "out")
    assert status == 0 and "t.csv: 2 rows, 1 feature" in err
    assert (record["data"], record["primal"]) == ("t.csv (scaled)", pytest.approx(1 / 2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.svm", "absent.svm: cannot be read"),
        ("--suite absent.toml", "absent.toml: cannot be read"),
        ("mine.toml", "put --suite first"),
        ("--quick --suite mine.toml", "either it or --suite"),
        ("--quick --scale", "--scale is for data files"),
        ("rows --solver nope", "There is no solver"),
        ("rows --C -1", "C must be a positive"),
        ("rows --repeats 0", "repeats must be"),
        ("rows --kernel precomputed", "must be a square matrix"),
        ("rows --jobs 0", "jobs must be"),
        ("--report-only", "there are no records"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(svmqp_here, tmp_path, arguments, words):
    status, out, err = svmqp_here("bench", "--out", "out", *arguments.split())
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("Error: ") and words in err.splitlines()[-1]
    assert not (tmp_path / "out").exists()
