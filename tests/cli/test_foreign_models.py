"""``predict`` and ``gap`` on models that LIBSVM and LIBLINEAR themselves have written."""

import numpy as np
import pytest

from tests.io.exports.peers import linear_train, svm_predict, svm_train
from tests.io.models.commands import Shell, clusters

X, CODES = clusters(36, classes=3)
X = (X / [2, 4, 8]).round(3)
NEW = (clusters(60, classes=3, seed=1)[0] / [2, 4, 8]).round(3)
LABELS = {
    "two": np.array([5, -3, -3])[CODES],
    "three": np.array([5, -3, 2])[CODES],
    "targets": (X[:, 0] - np.sin(3 * X[:, 1])).round(3),
}


@pytest.fixture
def svmqp(tmp_path):
    shell = Shell(tmp_path)
    for name, y in LABELS.items():
        shell.write_libsvm(name, X, y)
    shell.write_libsvm("new", NEW, np.full(len(NEW), 5))
    shell.write_table("new.csv", NEW)
    return shell


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("two", "-t 0"),
        ("two", "-t 3 -g 0.2 -r -0.5"),
        ("three", "-t 1 -r 1"),
        ("three", "-t 0"),
        ("two", "-s 1"),
        ("two", "-s 2"),
        ("targets", "-s 3 -t 0"),
        ("targets", "-s 3 -p 100"),
        ("targets", "-s 4"),
    ],
)
def test_predict_agrees_with_libsvm(svmqp, data, options):
    svm_train(svmqp.folder / "m", X, LABELS[data], options)
    predicted, scores, _ = svm_predict(svmqp.folder / "m", NEW)
    for name in ("new", "new.csv") if "-p 100" not in options else ("new",):
        result = svmqp(f"predict m {name} --scores")
        np.testing.assert_allclose(np.array(result.labels, float), predicted, atol=1e-12)
        if data != "three":
            np.testing.assert_allclose(result.scores, scores, atol=1e-12)


def test_features_that_no_support_vector_has_count_as_in_libsvm(svmqp):
    svm_train(svmqp.folder / "m", X[:, :2], LABELS["two"], "-t 2")
    scores = svm_predict(svmqp.folder / "m", NEW)[1]
    np.testing.assert_allclose(svmqp("predict m new --scores").scores, scores, atol=1e-12)


@pytest.mark.parametrize("data", ["two", "three"])
def test_probabilities_agree_with_libsvm(svmqp, data):
    svm_train(svmqp.folder / "m", X, LABELS[data], "-b 1")
    _, theirs, order = svm_predict(svmqp.folder / "m", NEW, "-b 1")
    result = svmqp("predict m new --probability")
    ours = result.err.partition("Probabilities are for ")[2].partition(".\n")[0].split(", ")
    columns = [order.index(int(name)) for name in ours]
    np.testing.assert_allclose(result.scores, theirs[:, columns], atol=5e-3)
    svm_train(svmqp.folder / "m", X, LABELS[data], "")
    assert "svm-train -b 1" in svmqp.refusal("predict m new --probability")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "options", "flags", "task"),
    [
        ("three", "-s 1 -n 0.4", "--nu 0.4", "classification"),
        ("two", "-s 1 -n 0.4 -t 0", "--nu 0.4", "classification"),
        ("two", "-s 2 -n 0.3", "--nu 0.3", "one_class"),
        ("targets", "-s 3 -c 2 -p 0.2", "--C 2 --epsilon 0.2", "regression"),
        ("targets", "-s 4 -c 2 -n 0.4 -t 0", "--C 2 --nu 0.4", "regression"),
    ],
)
def test_gap_of_every_kind_of_libsvm_model(svmqp, data, options, flags, task):
    kernel = "linear" if "-t 0" in options else "rbf --gamma auto"
    optima = svmqp(f"fit {data} --task {task} --kernel {kernel} {flags} --json").json["pairs"]
    svm_train(svmqp.folder / "m", X, LABELS[data], f"{options} -e 1e-9")
    for flag in ("", "--rigorous"):
        pairs = svmqp(f"gap m {data} {flags} --tol 1e-3 --json {flag}").json["pairs"]
        found, best = (sorted(pair["primal"] for pair in each) for each in (pairs, optima))
        assert found == pytest.approx(best, rel=1e-3)
    svm_train(svmqp.folder / "m", X, LABELS[data], f"{options} -e 0.9")
    assert "Not optimal" in svmqp(f"gap m {data} {flags}", code=1).out


def test_settings_that_are_absent_spare_or_wrong(svmqp):
    svm_train(svmqp.folder / "m", X, LABELS["targets"], "-s 4 -n 0.4 -c 0.3")
    assert "svm-train's -n as --nu" in svmqp.refusal("gap m targets --C 0.3")
    assert "Leave out --epsilon" in svmqp.refusal("gap m targets --C 0.3 --nu 0.4 --epsilon 1")
    assert "its C was not 0.1" in svmqp.refusal("gap m targets --C 0.1 --nu 0.4")
    assert "as if ν were 0.4" in svmqp("gap m targets --C 0.3 --nu 0.8", code=1).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "options", "flags"),
    [
        ("two", "-s 3", ""),
        ("two", "-s 2 -B 2 -w5 3", "--class-weight 5=3"),
        ("three", "-s 1 -B 1 -w2 3", "--class-weight 2=3"),
        ("targets", "-s 13 -p 0.2 -B 1", "--epsilon 0.2"),
        ("targets", "-s 11 -p 0.2", "--epsilon 0.2"),
    ],
)
def test_liblinear_models_are_near_their_optimum(svmqp, data, options, flags):
    predicted = linear_train(svmqp.folder / "m", X, LABELS[data], f"{options} -c 0.2 -e 1e-7")
    labels = np.array(svmqp(f"predict m {data}").labels, float)
    np.testing.assert_allclose(labels, predicted, atol=1e-12)
    assert svmqp(f"gap m {data} --C 0.2 {flags} --tol 1e-4 --json").json["certified"]
    assert "Not optimal" in svmqp(f"gap m {data} --C 20 {flags}", code=1).out


def test_liblinear_model_by_hand(svmqp):
    svmqp.write("d", "1 1:1\n-1 1:-1\n")
    text = "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 -1\nnr_feature 1\nbias -1\nw\n3 \n"
    svmqp.write("m", text)
    report = svmqp("gap m d --C 1 --json", code=1).json
    assert (report["primal"], report["dual"]) == pytest.approx((4.5, 0.5))
    assert "holds none" in svmqp.refusal("gap m d --C 1 --rigorous")
    svmqp.write("wide", "1 1:1 3:1\n-1 1:-1\n")
    assert "has 3 features" in svmqp.refusal("gap m wide --C 1")
    for bad, message in {
        text.replace("L2R_L1LOSS_SVC_DUAL", "L2R_LR"): "'L2R_LR' does not minimise",
        text[:-3]: "truncated",
        text.replace("3 ", "nan"): "line 7",
    }.items():
        svmqp.write("m", bad)
        assert message in svmqp.refusal("gap m d --C 1")
