"""LIBSVM, LIBLINEAR and onnxruntime, as judges of our files and as makers of theirs."""

import numpy as np
import onnx
import onnxruntime
import scipy.sparse as sp
from liblinear import liblinearutil
from libsvm import svmutil


def by_index(X, base=1):
    return [dict(enumerate(row, base)) for row in X.tolist()]


def svm_scale(path, X):
    """What ``svm-scale -r`` computes. The package does not have that program."""
    word, ends, *lines = path.read_text().splitlines()
    (lower, upper), (index, low, high) = map(float, ends.split()), np.loadtxt(lines, ndmin=2).T
    assert word == "x" and index.tolist() == list(range(1, X.shape[1] + 1))
    return lower + (upper - lower) * (X - low) / (high - low)


def svm_predict(path, X, options=""):
    """The predictions, the scores or probabilities, and the model's order of labels."""
    if (ranges := path.with_name(f"{path.name}.range")).exists():
        X = svm_scale(ranges, X)
    model = svmutil.svm_load_model(str(path))
    rows = by_index(X)
    if "precomputed" in path.read_text():
        rows = [{0: 0.0} | row for row in rows]
    labels, _, values = svmutil.svm_predict([], rows, model, f"-q {options}")
    return np.array(labels), np.array(values).squeeze(), model.get_labels()


def svm_train(path, X, y, options):
    model = svmutil.svm_train(y.tolist(), by_index(X), f"-q {options}")
    svmutil.svm_save_model(str(path), model)


def linear_train(path, X, y, options):
    """LIBLINEAR's own predictions on X."""
    model = liblinearutil.train(y, sp.csr_matrix(X), f"-q {options}")
    liblinearutil.save_model(str(path), model)
    return np.array(liblinearutil.predict([], sp.csr_matrix(X), model, "-q")[0])


def onnx_run(path, X):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    return session.run(None, {"X": X})
