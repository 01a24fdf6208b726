import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from svmqp import SVM, load, save
from svmqp._store import file_rows
from tests.io.models.commands import Shell, clusters

X, y = clusters()
TABLE = "id,size,city,kind\n1,1.5,Bern,1\n2,2.5,Genève,1\n3,7.5,Bern,2\n4,9,Genève,2\n"


@pytest.fixture
def svmqp(tmp_path):
    shell = Shell(tmp_path)
    shell.write("table.csv", TABLE)
    shutil.copytree(Path(__file__).parents[1] / "io/libsvm", tmp_path, dirs_exist_ok=True)
    return shell


@pytest.mark.parametrize("classes", [("1", "2"), ("-1", "+1"), ("0.0", "1.0"), ("是", "não sei")])
def test_labels_are_spelled_as_in_training(svmqp, classes):
    labels = [classes[code] for code in (1, 0, 0, 1)]
    svmqp.write_table("data.csv", np.array([[5], [-5], [-6], [6]]), labels)
    svmqp("fit data.csv -o model")
    result = svmqp("predict model data.csv")
    assert result.out == "\n".join(labels) + "\n"
    assert result.err.endswith("accuracy 100.00% (4 of 4)\n")


@pytest.mark.parametrize(
    ("text", "last_notice"),
    [
        ("Kind;CITY;size\n2,0;bern;8,5\n2;Genève;0,5\n", "accuracy 50.00% (1 of 2)"),
        ("size,city,kind\n8.5,Bern,\n0.5,Genève,1\n", "accuracy 100.00% (1 of 1)"),
        ("size,city,kind\n8.5,Bern,2\n0.5,Genève,3\n", "accuracy 50.00% (1 of 2)"),
        ("city,size\nBern,8.5\nGenève,0.5\n", "no labels"),
        ("7,8.5,Bern\n8,0.5,Genève\n", "no labels"),
    ],
)
def test_columns_are_matched_and_labels_are_optional(svmqp, text, last_notice):
    svmqp("fit table.csv -o model --drop id --missing drop")
    svmqp.write("new.csv", text)
    result = svmqp("predict model new.csv")
    assert result.labels == ["2", "1"]
    assert result.err.rstrip().endswith(last_notice)


@pytest.mark.slow
def test_lines_match_rows_when_cells_are_missing(svmqp):
    svmqp("fit table.csv -o model --drop id")
    svmqp.write("new.csv", "size,city\n9,Bern\n?,Bern\n1,Bern\n")
    assert "line 3, column 'size'" in svmqp.refusal("predict model new.csv")
    assert svmqp("predict model new.csv --missing drop").out == "2\nNA\n1\n"
    assert "\nNA\tNA\n" in svmqp("predict model new.csv --missing drop --scores").out
    svmqp("fit table.csv -o model --drop id --missing impute")
    high, median, low = svmqp("predict model new.csv --scores").scores
    assert median == pytest.approx((high + low) / 2)  # The training median is 5.


@pytest.mark.parametrize(
    ("train", "test", "rows"),
    [
        ("zero_based_train", "zero_based_test", [[0, 6, 1], [0, 5, 0]]),
        ("train", "test_fewer_features", [[4, 0, 0], [0, 6, 0]]),
    ],
)
def test_index_base_and_width_come_from_the_model(svmqp, train, test, rows):
    svmqp(f"fit {train}.svm -o model --C 10")
    # The nearest points of the two classes are (2, 1, 0) and (0, 4, 2).
    expected = (np.array(rows) - [1, 2.5, 1]) @ [-2, 3, 2] * 2 / 17
    assert svmqp(f"predict model {test}.svm --scores").scores == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("scale", ["", "--scale"])
def test_a_wider_file_is_scored_with_all_its_features(svmqp, monkeypatch, kernel, scale):
    monkeypatch.setattr(file_rows, "_BLOCK_CELLS", 21)
    extra = np.random.default_rng(1).normal(size=(30, 2))
    svmqp.write_libsvm("narrow.svm", X, y)
    svmqp.write_libsvm("wide.svm", np.hstack([X, extra]), y)
    svmqp(f"fit narrow.svm -o model --kernel {kernel} {scale}")
    result, svm = svmqp("predict model wide.svm --scores"), load(svmqp.folder / "model").svm
    rows = (X - X.mean(axis=0)) / X.std(axis=0) if scale else X
    vectors = np.hstack([rows, 0 * extra])[svm.support_]
    shape = {"gamma": 1 / (3 * rows.var()), "coef0": 0, "filter_params": True}
    K = pairwise_kernels(np.hstack([rows, extra]), vectors, kernel, **shape)
    np.testing.assert_allclose(result.scores, K @ svm.dual_coef_[0] + svm.intercept_, atol=1e-9)
    assert "has 5 features and the training file had 3" in result.err


def test_many_classes_agree_with_svc_in_numeric_order(svmqp):
    rows, codes = clusters(48, 4, 4, distance=1)
    labels, probes = np.array([10, 9, -3, 100])[codes], clusters(300, 4, seed=1)[0]
    svmqp.write_table("train.csv", rows, labels)
    svmqp.write_table("probes.csv", probes)
    svmqp("fit train.csv -o model --C 0.3")
    result, svc = svmqp("predict model probes.csv --scores"), SVC(kernel="linear", C=0.3, tol=1e-9)
    expected = svc.fit(rows, labels).predict(probes)
    assert (svc.classes_[result.scores.argmax(axis=1)] != expected).any()  # Some votes are tied.
    assert result.labels == expected.astype(str).tolist()
    np.testing.assert_allclose(result.scores, svc.decision_function(probes), atol=1e-3)
    assert "Scores are for -3, 9, 10, 100." in result.err


def test_model_fitted_on_arrays_reads_both_formats(svmqp):
    model = SVM(kernel="rbf").fit(X, y.astype(float))
    save(model, svmqp.folder / "model")
    svmqp.write_libsvm("one_based", X, y)
    text = (svmqp.folder / "one_based").read_text()
    svmqp.write(
        "zero_based", text.replace(" 1:", " 0:").replace(" 2:", " 1:").replace(" 3:", " 2:")
    )
    svmqp.write_table("bare", X)
    svmqp.write_table("named", X, y, "a,b,c,y")
    for name in ("one_based", "zero_based", "bare", "named"):
        result = svmqp(f"predict model {name} --scores")
        assert result.labels == model.predict(X).astype(int).astype(str).tolist()
        np.testing.assert_allclose(result.scores, model.decision_function(X), atol=1e-12)
    svmqp.write("narrow", "1 1:2\n")
    assert "took index 1 as the first feature" in svmqp("predict model narrow").err
    assert "no values to impute" in svmqp.refusal("predict model bare --missing impute")


def test_model_fitted_on_a_frame_matches_columns_by_name(svmqp):
    model = SVM().fit(frame := pd.DataFrame(X, columns=["a", "b", "c"]), np.array(["p", "q"])[y])
    save(model, svmqp.folder / "model")
    shuffled = frame.assign(kind=model.predict(frame))[["c", "kind", "a", "b"]]
    shuffled.to_csv(svmqp.folder / "data.csv")
    result = svmqp("predict model data.csv --scores")
    np.testing.assert_allclose(result.scores, model.decision_function(frame), atol=1e-12)
    assert "(30 of 30)" in result.err


def test_refusals(svmqp):
    svmqp("fit table.csv -o model")
    assert "training used a table" in svmqp.refusal("predict model train.svm")
    assert "table.csv: this is not a model file" in svmqp.refusal("predict table.csv model")
    save(SVM(kernel=lambda A, B: A @ B.T).fit(X, y), svmqp.folder / "own")
    assert "Pass it again in Python" in svmqp.refusal("predict own table.csv")
    save(SVM().fit(X, np.array(["EU", "NA"])[y]), svmqp.folder / "regions")
    assert "would read as missing" in svmqp.refusal("predict regions table.csv")
