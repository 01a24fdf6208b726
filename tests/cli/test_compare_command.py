import json
import re

import pytest
from sklearn.datasets import dump_svmlight_file

from svmqp import General, Huber, Problem, solve
from svmqp._solvers.registry import COMPARED
from tests.compare.command import svmqp_here as svmqp_here
from tests.reference import blobs

#: With no deadline there is no worker to wait for.
QUICKLY = ("--solver", "interior", "--form", "primal", "--time-limit", "inf", "--json")


@pytest.mark.slow
def test_with_no_file_every_penalty_meets_every_solver_on_one_screen(svmqp_here, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    status, out, err = svmqp_here("compare")
    assert status == 0 and "wine" in err and out.startswith("Verdict: ")
    assert re.match(r"Verdict: (\d+) of \1 runs are certified", out)
    assert max(map(len, out.splitlines())) <= 80 and len((out + err).splitlines()) <= 50
    assert re.search(r"\n +hard +l1 +squared_sum +squared_hinge +sigma=1.5\n", out)
    assert all(f"\n{name} " in out or f"Left out: {name}" in out for name in COMPARED)


@pytest.mark.slow
def test_labelled_entries_with_details_traces_and_a_plot(svmqp_here, tmp_path):
    solvers = "--solver", "interior", "--solver", "$hasty$=interior[max_iter=3]"
    common = "compare", *solvers, "--penalty", "l1", "--form", "dual", "--time-limit", "inf"
    assert re.search(r"\n\$hasty\$ +dual +inaccurate ", svmqp_here(*common, "--details").out)
    _, hasty = json.loads(svmqp_here(*common, "--json", "--plot", "gaps.svg").out)["runs"]
    assert hasty["settings"]["max_iter"] == hasty["trace"]["iterations"][-1] == 3
    assert "hasty" in (tmp_path / "gaps.svg").read_text()


@pytest.mark.slow
def test_a_solver_in_the_working_folder_is_judged_and_its_noise_stays_out_of_the_json(
    svmqp_here, tmp_path
):
    (tmp_path / "noisy_liar.py").write_text(
        "import os\nfrom tests.compare.outsiders import Liar\nos.write(1, b'hello')\n"
        "class Mine(Liar):\n    name = 'mine'\n"
    )
    status, out, _ = svmqp_here(
        "compare", "--solver", "noisy_liar:Mine", "--penalty", "l1", "--scale", "--json"
    )
    runs = [(run["solver"], run["status"], run["false_claim"]) for run in json.loads(out)["runs"]]
    assert (status, runs) == (0, [("mine", "unsupported", None), ("mine", "inaccurate", "optimal")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("--penalty squared_sum --C 0.3", {"penalty": "squared_sum", "C": 0.3}),
        ("--F huber:2 --sigma 1.5", {"penalty": General(Huber(2), 1.5)}),
        ("--penalty l1 --kernel rbf --gamma 0.2", {"kernel": "rbf", "gamma": 0.2}),
        (
            "--penalty l1 --kernel poly --degree 2 --coef0 1",
            {"kernel": "poly", "degree": 2, "coef0": 1},
        ),
    ],
)
def test_the_flags_pose_the_problem_that_python_does(svmqp_here, tmp_path, flags, settings):
    X, y = blobs()
    dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    (run,) = json.loads(svmqp_here("compare", "rows", *flags.split(), *QUICKLY).out)["runs"]
    optimum = solve(Problem(X, y, **settings), "clarabel").certificate.primal
    assert run["primal"] == pytest.approx(optimum, rel=1e-6)


def test_data_is_scaled_only_when_asked(svmqp_here, tmp_path):
    (tmp_path / "two.csv").write_text("x,side\n-10,left\n10,right\n")
    for flags, optimum in (((), 0.1**2 / 2), (("--scale",), 1 / 2)):
        out = svmqp_here("compare", "two.csv", "--penalty", "hard", *flags, *QUICKLY).out
        assert json.loads(out)["runs"][0]["primal"] == pytest.approx(optimum, rel=1e-6)


def test_with_three_classes_the_last_stands_against_the_rest(svmqp_here, tmp_path):
    (tmp_path / "three.csv").write_text("x,kind\n0,a\n1,b\n5,c\n")
    _, out, err = svmqp_here("compare", "three.csv", "--penalty", "hard", *QUICKLY)
    assert "class c stands against the rest" in err
    assert json.loads(out)["runs"][0]["primal"] == pytest.approx((2 / 4) ** 2 / 2, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.svm", "absent.svm: cannot be read"),
        ("one_class", "only one class"),
        ("nan", "line 2"),
        ("--C 0", "C must be a positive"),
        ("--C nan", "C must be a positive"),
        ("--penalty l2", "could mean two things"),
        ("--penalty l1 --sigma 2", "Add --penalty general"),
        ("--sigma 0.5", "sigma must be at least 1"),
        ("--solver nope", "There is no solver 'nope'"),
        ("--solver nowhere:Solver", "Cannot load the solver"),
        ("--solver osqp[1e-3]", "Cannot read the solver"),
        ("--plot gaps.bmp", "must end in .png"),
        ("--plot nowhere/gaps.png", "does not exist"),
        ("rows.svg --plot rows.svg", "would replace the data file"),
        ("--form both", "form must be one of"),
        ("--kernel sigmoid", "not positive semidefinite"),
        ("--gamma wide", "gamma must be"),
        ("--time-limit 0", "--time-limit must be a positive"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(svmqp_here, tmp_path, arguments, words):
    (tmp_path / "one_class").write_text("1 1:1\n1 1:2\n")
    (tmp_path / "nan").write_text("1 1:1\n-1 1:nan\n")
    status, out, err = svmqp_here("compare", *arguments.split())
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("Error: ") and words in err.splitlines()[-1]
