import shutil

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from svmqp import SVM, General, load, save
from svmqp._audit import recheck
from tests.io.models.commands import SVM_TRAIN, Shell, clusters

X, y = clusters()


@pytest.fixture
def svmqp(tmp_path):
    shell = Shell(tmp_path)
    shell.write_table("data.csv", X, y)
    shutil.copytree(SVM_TRAIN, tmp_path, dirs_exist_ok=True)
    return shell


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "data.csv --scale --class-weight 1=4",
        "data.csv --kernel rbf --penalty hard",
        "two.svm --kernel poly --penalty squared_hinge --scale-range",
        "three.svm --kernel rbf --F exp:10 --sigma 1.5 --class-weight balanced",
        "three.svm --penalty squared_sum",
    ],
)
@pytest.mark.parametrize("flag", ["", "--rigorous"])
def test_a_saved_model_proves_itself_in_any_row_order(svmqp, monkeypatch, arguments, flag):
    fitted = svmqp(f"fit {arguments} -o model --json").json
    lines = (svmqp.folder / arguments.split()[0]).read_text().splitlines()
    svmqp.write("reversed", "\n".join(lines[::-1]))
    monkeypatch.delattr(recheck, "audit_parts")  # No solver is needed.
    checked = svmqp(f"gap model reversed --json {flag}").json
    assert (checked["rigorous"], checked["trusted"]) == ((True, []) if flag else (False, None))
    assert checked["notices"] == []
    for old, new in zip(fitted["pairs"], checked["pairs"], strict=True):
        assert new["classes"] == old["classes"]
        assert [new["primal"], new["dual"]] == pytest.approx([old["primal"]] * 2, rel=1e-6)


@pytest.mark.parametrize("rule", ["drop", "impute"])
def test_missing_cells_and_repeated_rows_are_treated_as_in_training(svmqp, rule):
    svmqp.write("holes.csv", "x,c,y\n1,u,a\n1,u,a\n1,u,b\n?,v,b\n3,,a\n8,v,b\n9,w,\n")
    fitted = svmqp(f"fit holes.csv -o model --missing {rule} --json").json
    checked = svmqp("gap model holes.csv --json").json
    assert checked["rows"] == fitted["rows"] == {"drop": 4, "impute": 6}[rule]
    assert checked["primal"] == pytest.approx(fitted["primal"])


def test_the_stored_certificate_is_not_believed(svmqp):
    optimum = svmqp("fit data.csv -o model --json").json["primal"]
    model = load(svmqp.folder / "model")
    model.svm.intercept_ += 0.5
    save(model, svmqp.folder / "model")
    report = svmqp("gap model data.csv --json", code=1).json
    w, margins = model.svm.coef_[0], (2 * y - 1) * model.decision_function(X)
    assert report["primal"] == pytest.approx(w @ w / 2 + np.maximum(1 - margins, 0).sum())
    assert report["dual"] == pytest.approx(optimum)
    assert "records the objective" in report["notices"][0]
    assert "Not optimal" in svmqp("gap model data.csv", code=1).out
    assert "certified: the gap is within 0.5" in svmqp("gap model data.csv --tol 0.5").out


def test_rigorous_needs_none_of_the_fast_code_and_shows_a_spoilt_model(svmqp, monkeypatch):
    svmqp("fit data.csv --kernel rbf -o model")
    monkeypatch.delattr("svmqp._audit.subproblems.prove_as_given")
    monkeypatch.delattr("svmqp._kernels.rbf.RbfGram.__init__")
    assert "on trust      nothing" in svmqp("gap model data.csv --rigorous").out
    model = load(svmqp.folder / "model")
    model.svm.intercept_ += 0.5
    save(model, svmqp.folder / "model")
    result = svmqp("gap model data.csv --rigorous", code=1)
    assert "not certified" in result.out and "records the objective" in result.err


@pytest.mark.parametrize(
    "files", ["linear.model three.svm", "rbf.model two.svm", "gram.model gram.svm"]
)
def test_rigorous_agrees_on_the_objective_of_a_libsvm_model(svmqp, files):
    fast, rigorous = (
        svmqp(f"gap {files} --C 2 --tol 0.999 --json {flag}").json for flag in ("", "--rigorous")
    )
    for old, new in zip(fast["pairs"], rigorous["pairs"], strict=True):
        assert new.pop("classes") == old.pop("classes")
        assert new == pytest.approx(old, rel=1e-9, abs=1e-11)
    assert bool(rigorous["trusted"]) == files.startswith("gram")


def test_a_good_model_with_poor_multipliers_is_certified(svmqp):
    svmqp("fit data.csv -o model")
    model = load(svmqp.folder / "model")
    model.svm.dual_coef_ /= 2  # A linear model predicts from coef_.
    save(model, svmqp.folder / "model")
    assert svmqp("gap model data.csv --json").json["differing_predictions"] == 0


def test_other_data_is_refused(svmqp):
    svmqp("fit data.csv -o model")
    others = {
        "29 rows of positive weight": (X[1:], y[1:]),
        "are not among the rows": (X + 1e-9, y),
        "its labels are 1, 2": (X, y + 1),
        "no labels": (X, None),
    }
    for message, rows in others.items():
        svmqp.write_table("other.csv", *rows)
        refusal = svmqp.refusal("gap model other.csv")
        assert refusal.startswith("other.csv: This is not the model's training data")
        assert message in refusal
    assert "Leave out --C" in svmqp.refusal("gap model data.csv --C 1")


def test_models_saved_from_python(svmqp):
    model = SVM("squared_sum", kernel="rbf").fit(X, y)
    save(model, svmqp.folder / "model")
    report = svmqp("gap model data.csv --json").json
    assert report["primal"] == pytest.approx(model.certificate_.primal)
    save(SVM().fit(X, y, sample_weight=1.0 + 9 * y), svmqp.folder / "model")
    assert "sample weights" in svmqp("gap model data.csv", code=1).err
    save(SVM(General(lambda u: u**2)).fit(X, y), svmqp.folder / "model")
    assert "Check it in Python" in svmqp.refusal("gap model data.csv")


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("rbf.model two.svm --C 2", [15.841429]),
        ("weighted.model two.svm --C 0.5 --class-weight 1=3", [4.809562]),
        ("linear.model three.svm --C 1", [7.228891, 6.719248, 9.362842]),
        ("rbf3.model three.svm --C 4 --class-weight 10=0.5", [24.693894, 14.424943, 16.477795]),
        ("gram.model gram.svm --C 1", [1.644405]),
    ],
)
def test_libsvm_models_prove_the_dual_values_that_svm_train_printed(svmqp, arguments, printed):
    pairs = svmqp(f"gap {arguments} --tol 1e-2 --json").json["pairs"]
    # svm-train prints six decimals, of a sum over kernel values in single precision.
    duals = [pair["dual"] for pair in pairs]
    np.testing.assert_allclose(duals, printed, atol=5e-7, rtol=np.finfo(np.float32).eps)


def test_distance_of_a_loose_libsvm_model(svmqp):
    lines = (SVM_TRAIN / "loose.model").read_text().splitlines()
    rho = next(float(line[4:]) for line in lines if line.startswith("rho"))
    svmqp.write("vectors", "\n".join(lines[lines.index("SV") + 1 :]))
    vectors, coefficients = load_svmlight_file(svmqp.folder / "vectors")
    rows, labels = load_svmlight_file(SVM_TRAIN / "two.svm")
    w = coefficients @ vectors
    objective = w @ w / 2 + 10 * np.maximum(1 - labels * (rows @ w - rho), 0).sum()
    optimum = SVM(C=10, solver="clarabel").fit(rows, labels).certificate_.primal
    report = svmqp("gap loose.model two.svm --C 10 --json", code=1).json
    assert report["primal"] == pytest.approx(objective, rel=1e-10)
    assert report["relative_gap"] == pytest.approx(1 - optimum / objective, abs=1e-6)
    text = svmqp("gap loose.model two.svm --C 10", code=1).out
    assert f"{objective / optimum - 1:.1%} above the optimum" in text


def test_table_of_pairs(svmqp):
    lines = svmqp("gap linear.model three.svm --C 1 --tol 0.01").out.splitlines()
    assert sorted(line.split("  ")[0] for line in lines[-3:]) == ["2 vs 10", "7 vs 10", "7 vs 2"]
    gaps = [float(line.split()[-1]) for line in lines[-3:]]
    assert gaps == sorted(gaps, reverse=True)


def test_a_wrong_C_or_other_data_is_noticed(svmqp):
    assert "Give svm-train's -c as --C" in svmqp.refusal("gap rbf.model two.svm")
    assert "reach 2, so its C was not 1" in svmqp.refusal("gap rbf.model two.svm --C 1")
    assert "Was that its C, and not 5?" in svmqp("gap rbf.model two.svm --C 5", code=1).err
    assert "class 10 stop at 2" in svmqp("gap rbf3.model three.svm --C 4", code=1).err
    for data in ("three.svm", "gram.svm"):
        assert "not the model's training data" in svmqp.refusal(f"gap rbf.model {data} --C 2")


def test_libsvm_model_saved_on_windows(svmqp):
    svmqp.write("windows", "\ufeff" + (SVM_TRAIN / "rbf.model").read_text().replace("\n", "\r\n"))
    plain = svmqp("gap rbf.model two.svm --C 2 --tol 0.01")
    assert svmqp("gap windows two.svm --C 2 --tol 0.01") == plain


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "s_svc", "no svm_type"),
        ("kernel_type rbf", "kernel_type sigmoid\ncoef0 0", "-t 0, 1, 2 or 4"),
        ("nr_class 2", "nr_class 1", "nr_class is 1"),
        ("gamma 0.5", "gamma half", "line 3"),
        ("gamma 0.5", "gamma -1", "gamma must be positive"),
        ("label 1 -1", "label 1 1", "listed twice"),
        ("rho", "bias", "no rho"),
        (" 2:", " 2=", "not a LIBSVM row"),
    ],
)
def test_unusable_libsvm_models(svmqp, old, new, message):
    svmqp.write("bad", (SVM_TRAIN / "rbf.model").read_text().replace(old, new))
    refusal = svmqp.refusal("gap bad two.svm --C 2")
    assert refusal.startswith("bad")
    assert message in refusal


@pytest.mark.slow
def test_truncated_libsvm_models(svmqp):
    text = (SVM_TRAIN / "rbf3.model").read_text()
    for length in [*range(20, len(text), 97), len(text) - 3, text.rindex("\n", 0, -1) + 1]:
        svmqp.write("cut", text[:length])
        assert "truncated" in svmqp.refusal("gap cut three.svm --C 4")
