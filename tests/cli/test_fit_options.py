"""The tasks, options and searches of ``svmqp fit``, against scikit-learn where it has them."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.metrics import recall_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmqp import SVM, InputError, TopK, load
from tests.io.models.commands import Shell, clusters

X, y = clusters(45, classes=3, distance=2.5)
X = (X - 2) / [1, 2, 6]  # LIBSVM is slow to reach a tight tolerance on unscaled features.
RARE, TARGETS, WEIGHTS = (
    (y == 2) & (np.arange(45) < 33),
    X[:, 0] - np.sin(X[:, 1]),
    np.arange(45) % 4,
)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
TIGHT = {"tol": 1e-7}


@pytest.fixture
def svmqp(tmp_path):
    shell = Shell(tmp_path)
    shell.write_table("three.csv", X, y, "a,b,c,y")
    shell.write_table("rare.csv", X, np.array(["no", "yes"])[1 * RARE], "a,b,c,y")
    shell.write_table("targets.csv", X, TARGETS, "a,b,c,y")
    shell.write_table("bare.csv", X, header="a,b,c")
    return shell


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "peer", "labels"),
    [
        ("targets.csv --task regression --C 3 --epsilon 0.3", svm.SVR(C=3, epsilon=0.3), TARGETS),
        ("targets.csv --task regression --nu 0.4 --C 1", svm.NuSVR(nu=0.4), TARGETS),
        ("rare.csv --nu 0.3", svm.NuSVC(nu=0.3), RARE),
        ("bare.csv --task one-class --nu 0.25", svm.OneClassSVM(nu=0.25), None),
    ],
)
def test_each_task_agrees_with_scikit_learn_and_proves_itself(svmqp, arguments, peer, labels):
    svmqp(f"fit {arguments} --kernel rbf --scale -o model")
    peer, data = make_pipeline(StandardScaler(), peer.set_params(**TIGHT)), arguments.split()[0]
    expected = getattr(peer.fit(X, labels), "decision_function", peer.predict)(X)
    np.testing.assert_allclose(svmqp(f"predict model {data} --scores").scores, expected, atol=1e-4)
    assert svmqp(f"gap model {data} --json").json["notices"] == []


def test_predict_reports_what_suits_the_task(svmqp):
    svmqp("fit targets.csv --task regression -o model")
    result = svmqp("predict model targets.csv")
    error = np.sqrt(np.mean((np.array(result.labels, float) - TARGETS) ** 2))
    assert f"root mean squared error {error:.6g}" in result.err
    svmqp("fit bare.csv --task one_class --kernel rbf -o model")
    result = svmqp("predict model bare.csv")
    assert f"({result.labels.count('-1')} of 45)" in result.err
    svmqp("fit rare.csv -o model")
    result = svmqp("predict model rare.csv")
    assert f"yes: {recall_score(RARE, np.array(result.labels) == 'yes'):.1%}" in result.err


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--top-k 25", SVM(TopK(25))),
        ("--no-intercept --multi-class ovr", SVM(fit_intercept=False, multi_class="ovr")),
        (
            "--bounds b=:0.01 --bounds 0: --multi-class ovr",
            SVM(constraints=[Bounds([0, -np.inf, 0], [np.inf, 0.01, np.inf])], multi_class="ovr"),
        ),
    ],
)
def test_options_reach_the_estimator(svmqp, flags, model):
    pairs = svmqp(f"fit three.csv -o model --json {flags}").json["pairs"]
    expected = [each.primal for each in model.fit(X, y).certificates_]
    assert [pair["primal"] for pair in pairs] == pytest.approx(expected)
    assert svmqp("gap model three.csv --json").json["notices"] == []


@pytest.mark.slow
@pytest.mark.parametrize(("task", "labels"), [("classification", y), ("regression", TARGETS)])
def test_a_weight_counts_as_copies_of_the_row(svmqp, task, labels):
    svmqp.write_table("weighted.csv", np.column_stack([WEIGHTS, X]), labels)
    svmqp.write_table("copies.csv", X.repeat(WEIGHTS, axis=0), labels.repeat(WEIGHTS))
    weighted = svmqp(f"fit weighted.csv --task {task} --weight 1 -o model --json").json["pairs"]
    copies = svmqp(f"fit copies.csv --task {task} -o copies --json").json["pairs"]
    assert [p["primal"] for p in weighted] == pytest.approx([p["primal"] for p in copies])
    for model, data in (("model", "weighted.csv"), ("copies", "copies.csv")):
        svmqp.write("reversed", "\n".join((svmqp.folder / data).read_text().split()[::-1]))
        assert svmqp(f"gap {model} reversed --json --rigorous").json["notices"] == []


def test_weights_count_in_the_folds_and_in_their_scores(svmqp):
    s = 1 + WEIGHTS
    svmqp.write_table("weighted.csv", np.column_stack([s, X]), y)
    best = svmqp("fit weighted.csv --weight 1 --cv 3 --json").json["cv"]["best"]
    peer = svm.SVC(kernel="linear", **TIGHT)
    held_out = cross_val_predict(peer, X, y, cv=FOLDS, params={"sample_weight": s})
    assert best["accuracy"] == pytest.approx(np.average(held_out == y, weights=s))


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc", "f1"])
def test_metrics_and_recalls_agree_with_scikit_learn(svmqp, metric):
    search = svmqp(f"fit rare.csv --cv 3 --C 0.02,3 --metric {metric} --json").json["cv"]
    for trial in search["trials"]:
        peer = svm.SVC(kernel="linear", C=trial["C"], **TIGHT)
        scores = cross_val_score(peer, X, RARE, cv=FOLDS, scoring=metric)
        assert (trial["score"], trial["deviation"]) == pytest.approx((scores.mean(), scores.std()))
        recalls = recall_score(RARE, cross_val_predict(peer, X, RARE, cv=FOLDS), average=None)
        assert list(trial["recall"].values()) == pytest.approx(recalls)
    assert search["best"]["score"] == max(trial["score"] for trial in search["trials"])


def test_recall_is_shown_only_for_uneven_classes(svmqp):
    result = svmqp("fit rare.csv --cv 3 --C 0.001,0.002")
    assert "recall no  recall yes" in result.out
    assert "finds 0% of 'yes'. Try --metric balanced_accuracy" in result.err
    svmqp.write_table("flipped.csv", X, 1 - RARE)
    assert "only the later class, '1'" in svmqp("fit flipped.csv --cv 2 --metric f1").err
    assert "recall" not in svmqp("fit three.csv --cv 3").out


def test_lists_of_epsilon_and_sigma(svmqp):
    flags = "--task regression --cv 3 --epsilon 0.1,0.7 --sigma 1 --sigma 2 --json"
    trials = svmqp(f"fit targets.csv {flags}").json["cv"]["trials"]
    assert len({(trial["penalty"], trial["epsilon"], trial["score"]) for trial in trials}) == 4
    for trial in trials[:2]:
        peer = svm.SVR(kernel="linear", epsilon=trial["epsilon"], **TIGHT)
        scores = cross_val_score(peer, X, TARGETS, cv=KFold(3, shuffle=True, random_state=0))
        assert trial["score"] == pytest.approx(scores.mean(), abs=1e-4)


def test_imputed_values_are_learnt_inside_each_fold(svmqp):
    holes = np.where(np.arange(45)[:, None] % 4 == [0, 9, 9], np.nan, X)
    pd.DataFrame(holes).assign(y=TARGETS).to_csv(
        svmqp.folder / "holes.csv", index=False, header=[*"abcy"]
    )
    flags = "--task regression --C 1 --epsilon 0.1 --missing impute --cv 3 --json"
    best = svmqp(f"fit holes.csv {flags}").json["cv"]["best"]
    fill, peer = SimpleImputer(strategy="median"), svm.SVR(kernel="linear", **TIGHT)
    folds = KFold(3, shuffle=True, random_state=0)
    honest = cross_val_score(make_pipeline(fill, peer), holes, TARGETS, cv=folds).mean()
    leaky = cross_val_score(peer, fill.fit_transform(holes), TARGETS, cv=folds).mean()
    assert abs(best["score"] - honest) < 1e-4 < abs(best["score"] - leaky)


@pytest.mark.slow
def test_jobs_change_no_figure(svmqp):
    svmqp.write_table("words.csv", np.column_stack([X, np.array([*"uv"])[WEIGHTS % 2]]), y)
    alone, shared = (svmqp(f"fit words.csv --cv 3 --C 1,2 --json --jobs {n}").json for n in (1, 2))
    assert [t["recall"] for t in alone["cv"]["trials"]] == [
        t["recall"] for t in shared["cv"]["trials"]
    ]
    assert alone["primal"] == pytest.approx(shared["primal"])


def test_probabilities_are_platts_on_held_out_scores(svmqp):
    svmqp("fit rare.csv -o model --scale --probability --cv 3")
    peer = make_pipeline(StandardScaler(), svm.SVC(kernel="linear", **TIGHT))
    expected = CalibratedClassifierCV(peer, cv=FOLDS, ensemble=False).fit(X, RARE).predict_proba(X)
    result = svmqp("predict model rare.csv --scores --probability")
    np.testing.assert_allclose(result.scores[:, 1:], expected, atol=1e-4)
    assert "Probabilities are for no, yes." in result.err
    svmqp("fit rare.csv -o model")
    with pytest.raises(InputError, match="gives no probabilities"):
        load(svmqp.folder / "model").predict_proba(X)


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--multi-class ovr", "--nu 0.3"])
def test_probabilities_of_many_classes_point_to_the_right_one(svmqp, flags):
    svmqp.write_table("apart.csv", *clusters(45, classes=3, distance=9))
    svmqp(f"fit apart.csv -o model --probability --scale {flags}")
    found = svmqp("predict model apart.csv --probability").scores
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found[np.arange(45), y].min() > 0.6


def test_largest_weights_have_names_and_favour_the_second_class(svmqp):
    pairs = svmqp("fit three.csv --scale --json").json["pairs"]
    peer = svm.SVC(kernel="linear", **TIGHT).fit(StandardScaler().fit_transform(X), y)
    for pair, w in zip(pairs, -peer.coef_, strict=True):
        assert pair["weights"] == pytest.approx(dict(zip("abc", w, strict=True)), abs=1e-4)
        assert list(pair["weights"]) == ["abc"[at] for at in np.argsort(-abs(w))]
    svmqp.write("towns.csv", "town,y\nBern,no\nBern,no\nGenf,yes\nGenf,yes\n")
    out = svmqp("fit towns.csv").out
    assert "favours yes\n" in out and "town=Genf  +1\n" in f"{out}\n"
    assert "weights" not in svmqp("fit towns.csv --kernel rbf").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent --task ranking", "--task must be"),
        ("absent --epsilon 0.1", "classification takes no --epsilon"),
        ("absent --nu 0.5 --C 2", "with --nu takes no --C"),
        ("absent --nu 2", "nu"),
        ("absent --task regression --epsilon -1", "--epsilon must be"),
        ("absent --task regression --class-weight balanced", "takes no --class-weight"),
        ("absent --task regression --probability", "no classes"),
        ("absent --task one_class --cv 3", "no labels"),
        ("absent --penalty top_k", "Add --top-k"),
        ("absent --penalty l1 --top-k 3", "Add --penalty top_k"),
        ("absent --sigma 1,2", "Add --cv 5"),
        ("absent --bounds 2:1", "LOW at most HIGH"),
        ("absent --bounds 0: --kernel rbf", "--kernel linear"),
        ("absent --multi-class all", "--multi-class must be"),
        ("absent --metric f1", "Add --cv 5"),
        ("absent --cv 3 --metric balanced", "balanced_accuracy"),
        ("absent --jobs 0", "--jobs must be"),
        ("three.csv --cv 3 --metric f1", "f1_macro"),
        ("rare.csv --cv 3 --metric neg_log_loss", "cannot score"),
        ("rare.csv --cv 15 --metric roc_auc", "Use fewer folds"),
        ("targets.csv --task regression --cv 3 --metric accuracy", "a regression"),
        ("rare.csv --bounds d=0:", "the features are 'a', 'b', 'c'"),
        ("three.csv --bounds 0:", "--multi-class ovr"),
    ],
)
def test_refusals(svmqp, arguments, message):
    assert message in svmqp.refusal(f"fit {arguments}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("targets.csv --task regression --cv 2 --epsilon 0.1,1", "r2 on 2 held-out folds"),
        ("bare.csv --task one_class --kernel rbf", "training rows outside"),
        ("rare.csv --cv 2 --nu 0.2,0.3 --kernel rbf --metric f1", "f1 on 2 held-out folds"),
    ],
)
def test_each_task_has_a_plot(svmqp, arguments, words):
    svmqp(f"fit {arguments} --plot fit.svg")
    assert words in (svmqp.folder / "fit.svg").read_text(encoding="utf-8")
