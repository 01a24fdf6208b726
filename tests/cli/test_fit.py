import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from svmqp import SVM, load
from svmqp._data.reader import read
from svmqp._solvers.registry import SOLVERS
from svmqp._workflows.training import Plan, train
from tests.io.models.commands import SVM_TRAIN, Shell, clusters
from tests.reference import needs_ecos

X, y = clusters()


@pytest.fixture
def svmqp(tmp_path):
    shell = Shell(tmp_path)
    shell.write_table("data.csv", X, np.array(["no", "yes"])[y], "a,b,c,answer")
    shell.write("two.svm", "-1 1:-1\n+1 1:1\n")
    shutil.copytree(Path(__file__).parents[1] / "io/libsvm", tmp_path, dirs_exist_ok=True)
    return shell


@pytest.mark.parametrize("name", ["train", "comments", "zero_based_train", "bom_crlf"])
def test_sample_files_reach_the_known_optimum(svmqp, name):
    report = svmqp(f"fit {name}.svm -o model --C 10 --json").json
    assert (report["rows"], report["features"], report["classes"]) == (4, 3, ["-1", "+1"])
    assert report["dual"] <= 2 / 17 <= report["primal"]
    assert report["relative_gap"] < 1e-6


def test_odd_sample_files(svmqp):
    assert "unsorted.svm, line 1" in svmqp.refusal("fit unsorted.svm -o model")
    assert "huge_index.svm, line 2" in svmqp.refusal("fit huge_index.svm -o model")
    # Two points at the distance 3 have |w| = 2/3.
    assert svmqp("fit label_only_row.svm --json").json["primal"] == pytest.approx(2 / 9)


def test_summary_says_what_was_read_proven_and_saved(svmqp):
    result = svmqp("fit data.csv -o model --scale")
    assert result.err == "data.csv: 30 rows, 3 features, label: answer, 2 classes (no, yes)\n"
    for words in ("no (negative) and yes (positive)", "certified", "variance 1", "Saved to model"):
        assert words in result.out
    assert "will not be saved" in svmqp("fit data.csv").err


@pytest.mark.parametrize(
    ("flags", "optimum"),
    [
        # On x = y = ±1 the objective is w²/2 + C·F(2(1 − w)^σ).
        ("--penalty hard", 1 / 2),
        ("--C 0.25", 3 / 8),
        ("--penalty squared_sum --C 0.25", 1 / 4),
        ("--penalty squared_hinge --C 0.5", 1 / 3),
        ("--F huber:0.5 --C 0.5", 5 / 16),
        ("--penalty general --F power:1 --sigma 2 --C 0.25 --form dual", 1 / 4),
    ],
)
def test_penalties_on_two_points(svmqp, flags, optimum):
    assert svmqp(f"fit two.svm --json {flags}").json["primal"] == pytest.approx(optimum)


@pytest.mark.parametrize(
    "solver", [pytest.param(name, marks=[needs_ecos] * (name == "ecos")) for name in SOLVERS]
)
def test_each_solver_leaves_the_json_whole(svmqp, solver):
    report = svmqp(f"fit train.svm --C 10 --solver {solver} --json").json
    assert (report["solver"], report["primal"]) == (solver, pytest.approx(2 / 17))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "scaler", "settings"),
    [
        ("--scale --class-weight YES=3", StandardScaler(), {"class_weight": {1: 3}}),
        ("--scale-range --kernel rbf --gamma 2", MinMaxScaler((-1, 1)), {"gamma": 2}),
        ("--kernel rbf", None, {}),
        ("--kernel poly --degree 2 --coef0 1", None, {"degree": 2, "coef0": 1}),
        ("--kernel rbf --gamma auto --class-weight balanced", None, {"gamma": "auto"}),
    ],
)
def test_models_agree_with_svc(svmqp, flags, scaler, settings):
    rows = (np.arange(30) < 22) | (y == 0)
    svmqp.write_table("some.csv", X[rows], np.array(["no", "yes"])[y[rows]])
    kernel = svmqp(f"fit some.csv -o model --C 2 --json {flags}").json["kernel"]
    svc = SVC(C=2, kernel=kernel, tol=1e-9, class_weight="balanced" if "bal" in flags else None)
    svc = make_pipeline(scaler, svc.set_params(**settings)).fit(X[rows], y[rows])
    scores = svmqp("predict model data.csv --scores").scores
    np.testing.assert_allclose(scores, svc.decision_function(X), atol=1e-4)


def test_precomputed_kernel_in_libsvm_format(svmqp):
    shutil.copy(SVM_TRAIN / "gram.svm", svmqp.folder)
    report = svmqp("fit gram.svm -o model --kernel precomputed --cv 2 --C 1 --json").json
    assert report["primal"] == pytest.approx(1.644405, rel=1e-5)  # As svm-train printed it.
    K, labels = load_svmlight_file(SVM_TRAIN / "gram.svm", zero_based=True)
    K = K.toarray()[:, 1:]
    expected = SVC(kernel="precomputed", tol=1e-9).fit(K, labels).decision_function(K)
    np.testing.assert_allclose(svmqp("predict model gram.svm --scores").scores, expected, atol=1e-4)
    assert svmqp("gap model gram.svm --json").json["certified"]


def test_cross_validation_scales_inside_each_fold(svmqp):
    far = X.copy()
    far[0, 0] = 300  # A scaling that has seen this row squeezes the others together.
    svmqp.write_table("far.csv", far, y)
    flags = "--kernel rbf --scale-range --cv 3 --C 0.3,10 --gamma 0.1 --gamma 2"
    report = svmqp(f"fit far.csv -o model {flags} --json").json
    folds, leaks = StratifiedKFold(3, shuffle=True, random_state=0), 0
    scaler, trials = MinMaxScaler((-1, 1)), report["cv"]["trials"]
    for trial in trials:
        svc = SVC(C=trial["C"], gamma=trial["gamma"], tol=1e-9)
        honest = cross_val_predict(make_pipeline(scaler, svc), far, y, cv=folds) == y
        leaky = cross_val_predict(svc, scaler.fit_transform(far), y, cv=folds) == y
        assert trial["accuracy"] == honest.mean()
        leaks += leaky.mean() != honest.mean()
    assert len(trials) == 4
    assert leaks
    best, saved = max(trials, key=lambda trial: trial["accuracy"]), load(svmqp.folder / "model").svm
    assert report["cv"]["best"] == best
    assert (saved.C, saved.gamma, saved.summary().pairs[0].rows) == (best["C"], best["gamma"], 30)


def test_table_marks_the_smallest_of_equally_good_C(svmqp):
    svmqp.write_table("apart.csv", *clusters(distance=20))
    lines = svmqp("fit apart.csv --cv 3 --C 10,1 --penalty hard,l1").out.splitlines()
    assert [line.split()[:3] for line in lines[2:5]] == [
        ["hard", "-", "100.00%"],
        ["l1", "10", "100.00%"],
        ["l1", "1", "100.00%"],
    ]
    assert [line.endswith("best") for line in lines[2:5]] == [False, False, True]


def test_a_failed_candidate_is_shown_and_passed_over(svmqp):
    rows, labels = clusters(30, 2, 3, distance=0.1)
    svmqp.write_table("mixed.csv", rows, np.array(["ant", "bee", "cow"])[labels])
    out = svmqp("fit mixed.csv --cv 2 --penalty hard --penalty l1").out
    assert "hard failed: Classes ant and bee" in out
    assert "ant vs bee" in out
    assert "Classes ant and bee" in svmqp.refusal("fit mixed.csv --penalty hard")


def test_cross_validation_with_a_class_of_one_row(svmqp):
    svmqp.write_table("rare.csv", X, ["rare", *y[1:].astype(str) + "x"])
    assert "small classes: 'rare'" in svmqp("fit rare.csv --cv 3 --class-weight rare=2").err


def test_missed_tolerance_exits_with_1_and_still_saves(svmqp):
    result = svmqp("fit data.csv -o model --time-limit 1e-9 --json", code=1)
    assert result.json["status"] == "time_limit"
    assert "Raise --time-limit" in result.err
    assert load(svmqp.folder / "model").certificate_.relative_gap == result.json["relative_gap"]


def test_a_failed_or_interrupted_fit_leaves_the_old_model(svmqp, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    svmqp("fit data.csv -o model")
    svmqp.write("clash.csv", "1,a\n1,b\n")
    before = {file: file.read_bytes() for file in svmqp.folder.iterdir()}
    assert "not separable" in svmqp.refusal("fit clash.csv -o model --penalty hard")
    monkeypatch.setattr("svmqp._estimators.fitting._store", interrupt)
    svmqp("fit data.csv -o model --C 5", code=130)
    assert {file: file.read_bytes() for file in svmqp.folder.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--C 0", "use --penalty hard"),
        ("--C ten", "not 'ten'"),
        ("--C 1,5", "Add --cv 5"),
        ("--gamma 2", "Add --kernel rbf"),
        ("--kernel rbf --degree 2", "Add --kernel poly"),
        ("--kernel sigmoid", "Use --kernel rbf"),
        ("--penalty l2", "squared_hinge"),
        ("--penalty l1 --sigma 2", "Add --penalty general"),
        ("--solver simplex", "no solver 'simplex'"),
        ("--form both", "form must be"),
        ("--time-limit 0", "--time-limit must be"),
        ("--cv 1", "--cv must be"),
        ("--scale --scale-range", "Choose one"),
        ("-o absent.csv", "would replace the data file"),
        ("-o nowhere/model", "does not exist"),
        ("-o .", "is a folder"),
        ("--plot fit.doc", ".png, .pdf, .svg"),
        ("-o fit.png --plot fit.png", "would replace the model"),
    ],
)
def test_bad_flags_are_refused_before_the_data_is_read(svmqp, flags, message):
    assert message in svmqp.refusal(f"fit absent.csv {flags}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv --label b", "looks continuous"),
        ("data.csv --cv 16", "Use fewer folds"),
        ("data.csv --class-weight maybe=2", "the classes are 'no', 'yes'"),
        ("data.csv --class-weight yes", "LABEL=WEIGHT"),
        ("data.csv --kernel precomputed", "30 rows and 3 columns"),
        ("data.csv --sigma 1.5 --solver osqp", "These can"),
        ("zero_based_test.svm", "two are needed"),
    ],
)
def test_errors_about_the_data_name_the_file(svmqp, arguments, message):
    refusal = svmqp.refusal(f"fit {arguments}")
    assert refusal.startswith(arguments.split()[0])
    assert message in refusal


def test_a_model_too_large_to_save_is_refused_before_the_fit(svmqp):
    svmqp.write("wide.svm", "".join(f"{i % 12} 9999999:{i}\n" for i in range(24)))
    assert "past the limit of 4 GiB" in svmqp.refusal("fit wide.svm")


def test_a_label_cannot_steer_the_terminal(svmqp):
    svmqp.write_table("odd.csv", X, np.array(["[bold]a", "\x1b[2Jb"])[y])
    result = svmqp("fit odd.csv")
    for text in (result.out, result.err):
        assert "\x1b" not in text
        assert r"\x1b[2Jb" in text
        assert "[bold]a" in text


@pytest.mark.parametrize(
    ("features", "classes", "flags", "words"),
    [
        (2, 2, "--scale", ["$x_$, scaled"]),
        (3, 2, "--cv 2 --C 1,2", ["class $a^$", "held-out folds"]),
        (3, 3, "", ["of 30 training rows right", "$a^$"]),
    ],
)
@pytest.mark.slow
def test_plot_shows_the_users_words_as_they_are(svmqp, features, classes, flags, words):
    rows, labels = clusters(30, features, classes)
    header = ",".join([*["$x_$", "v", "w"][:features], "y"])
    svmqp.write_table("odd.csv", rows, np.array(["$a^$", "_b", "c"])[labels], header)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        svmqp(f"fit odd.csv --plot fit.svg {flags}")
    picture = (svmqp.folder / "fit.svg").read_text(encoding="utf-8")
    assert [word for word in [*words, "iteration"] if word not in picture] == []


def test_progress_runs_through_the_folds_and_then_the_pairs(svmqp):
    svmqp.write_table("three.csv", *clusters(classes=3))
    steps = []
    train(
        read(svmqp.folder / "three.csv"), [SVM()], Plan(folds=2), lambda *step: steps.append(step)
    )
    assert steps[:2] == [(1, 2, "fit 1 of 2"), (2, 2, "fit 2 of 2")]
    assert all(0 <= done <= total for done, total, _ in steps)
    assert steps[-1][:2] == (3, 3)
    assert steps[-1][2].startswith("pair 3 of 3")
