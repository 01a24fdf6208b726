"""Pickle one fitted thing of each kind, with what it gives. Run it with a release on the path:

python -P tests/pickles/make_family.py tests/pickles/COMMIT
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmqp
from svmqp import SVC, SVM, SVR, NuSVC, NuSVR, OneClassSVM, Problem

X = np.sin(np.arange(1.0, 73.0) ** 2).reshape(24, 3).round(3)
K = (X @ X.T + 1) ** 2
targets = X[:, 0] + X[:, 1] ** 2
two = np.where(targets > 0.4, "yes", "no")
three = np.digitize(X[:, 0], [0, 0.7])
band = [Bounds(-1, 1), LinearConstraint([1.0, 1.0, 0.0], -0.5, 0.5)]


def estimators():
    return {
        "svc": (SVC(C=3), X, three),
        "svc_sparse": (SVC(kernel="linear"), sp.csr_array(X * (X > 0)), three),
        "svc_precomputed": (SVC(kernel="precomputed"), K, two),
        "svc_batched": (SVC(), X, np.arange(24) % 7),
        "svc_hard": (SVC(C=np.inf, kernel="poly", coef0=1, gamma=1), X, two),
        "nu_svc": (NuSVC(nu=0.3, kernel="poly"), X, two),
        "svr": (SVR(penalty="squared_sum"), X, targets),
        "nu_svr": (NuSVR(kernel="linear"), X, targets),
        "one_class": (OneClassSVM(nu=0.2), X, None),
        "svm_top_k": (SVM(svmqp.TopK(5), multi_class="ovr"), X, three),
        "svm_exp": (SVM(svmqp.General(svmqp.Exp(5.0), sigma=2)), X, two),
        "svm_constrained": (SVM(constraints=band, fit_intercept=False), X, two),
        "linear_svc": (svmqp.LinearSVC(), X, three),
        "linear_svr": (svmqp.LinearSVR(), X, targets),
        "svc_probability": (SVC(probability=True), X, three),
        "svr_quantile": (SVR(quantile=0.8, epsilon=0), X, targets),
        "svm_huber": (SVM(svmqp.General(loss=svmqp.Huber(0.5)), kernel="rbf"), X, two),
        "svm_own_loss": (SVM(svmqp.General(cp.square, loss=cp.huber)), X, two),
        "svm_convex": (SVM(svmqp.Convex(cp.sum_squares)), X, two),
    }


def problems():
    return {
        "solution_rbf": Problem(X, two, "squared_hinge", kernel="rbf"),
        "solution_regression": Problem(X, targets, task="regression"),
        "solution_one_class": Problem(X, kernel="rbf", task="one_class", nu=0.3),
    }


def file_model():
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "d.csv"), np.c_[X, three], "%g", ",", header="a,b,c,y", comments="")
        words = ["fit", "d.csv", "-o", "m.svmqp", "--kernel", "rbf", "--scale", "--probability"]
        subprocess.run([sys.executable, "-m", "svmqp", *words], cwd=folder, check=True)
        return svmqp.load(Path(folder, "m.svmqp"))


def things():
    """Each one's name, the fitted thing, and the rows that it takes."""
    for name, (model, rows, y) in estimators().items():
        yield name, model.fit(rows, y), rows
    for name, problem in problems().items():
        yield name, svmqp.solve(problem), X
    yield "file_model", file_model(), X
    pipeline = make_pipeline(StandardScaler(), SVC())
    yield "search", svmqp.PathSearchCV(pipeline, {"svc__C": [1, 4]}, cv=2).fit(X, two), X


def observed(thing, rows):
    methods = [name for name in ("decision_function", "predict_proba") if hasattr(thing, name)]
    return {
        "rows": rows,
        "predict": thing.predict(rows).tolist(),
        "numbers": {name: getattr(thing, name)(rows).tolist() for name in methods},
        "attributes": [name for name in dir(thing) if name[0] != "_" and hasattr(thing, name)],
    }


if __name__ == "__main__":
    for name, thing, rows in things():
        content = pickle.dumps((thing, observed(thing, rows)), protocol=4)
        Path(sys.argv[1], f"{name}.pickle").write_bytes(content)
