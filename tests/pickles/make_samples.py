"""Pickle a few fitted models, with their scores. Run it with a release of svmqp on the path:

python tests/pickles/make_samples.py tests/pickles/VERSION
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from svmqp import SVM, General, Huber, Problem

X = np.sin(np.arange(1.0, 73.0) ** 2).reshape(24, 3).round(3)
two = np.where(X[:, 0] + X[:, 1] ** 2 > 0.4, "yes", "no")
SAMPLES = {
    "linear": (SVM(C=2.0), X, two),
    "rbf_huber": (SVM(General(Huber(2.0), sigma=1.5), kernel="rbf"), X, two),
    "sparse": (SVM("squared_sum", kernel="poly", degree=2), sp.csr_array(X * (X > 0)), two),
    "checked_hard": (SVM(Problem(X, two, "hard").penalty, kernel="rbf"), X, two),
    "checked_squared_sum": (SVM(Problem(X, two, "squared_sum").penalty), X, two),
    "three_classes": (
        SVM(kernel="rbf", class_weight="balanced"),
        X,
        np.digitize(X[:, 0], [0, 0.7]),
    ),
}

if __name__ == "__main__":
    for name, (model, rows, labels) in SAMPLES.items():
        model.fit(rows, labels)
        seen = {
            "scores": model.decision_function(rows).tolist(),
            "labels": model.predict(rows).tolist(),
            "primal": float(model.certificate_.primal),
        }
        Path(sys.argv[1], f"{name}.pickle").write_bytes(pickle.dumps((model, seen), protocol=4))
