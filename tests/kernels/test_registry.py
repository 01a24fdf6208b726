"""A kernel is one class and one line of the registry, and any other kernel is refused."""

import pickle

import numpy as np
import pytest
import typer
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel

import svmqp
from svmqp import SVC, SVR, InputError, Problem
from svmqp._cli.app import app
from svmqp._kernels.kernel import Kernel, dense
from svmqp._kernels.rbf import RbfKernel
from svmqp._kernels.registry import KERNELS, kernel_names
from svmqp._rounding import LIBRARY_ROUNDINGS, UNIT
from tests.io.models.commands import Shell
from tests.reference import gram

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(60, 3)), RANDOM.normal(size=(15, 3))
CLASSES = np.digitize(X[:, 0] + X[:, 1] ** 2, [0.3, 1.5])
FORMULAS = [name for name, kind in KERNELS.items() if kind().has_formula]


class Laplacian(Kernel):
    name = "laplacian"
    settings = ("gamma",)
    always_semidefinite = True

    def entries(self, A, B):
        return np.exp(-self.gamma * cdist(dense(A), dense(B), "cityblock"))

    def entry_error(self, X):
        # The exponent t is off by d + 1 roundings of itself, and t·exp(−t) < 1.
        return (X.shape[1] + 1 + LIBRARY_ROUNDINGS) * UNIT


@pytest.fixture
def laplacian(monkeypatch):
    monkeypatch.setitem(KERNELS, "laplacian", Laplacian)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [(SVC, svm.SVC, CLASSES > 0), (SVC, svm.SVC, CLASSES), (SVR, svm.SVR, X[:, 0] ** 2)],
)
def test_a_new_kernel_fits_certifies_saves_and_loads(laplacian, tmp_path, ours, theirs, y):
    model = ours(kernel="laplacian", gamma=0.4, tol=1e-9).fit(X, y)
    assert model.certificate_.relative_gap <= 1e-9
    assert str(model.kernel_) == "laplacian (gamma=0.4)"
    peer = theirs(kernel="precomputed", tol=1e-9).fit(laplacian_kernel(X, gamma=0.4), y)
    method = "decision_function" if ours is SVC else "predict"
    found = getattr(model, method)(NEW)
    assert found == pytest.approx(getattr(peer, method)(laplacian_kernel(NEW, X, 0.4)), abs=1e-4)
    svmqp.save(model, tmp_path / "model")
    for restored in svmqp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert type(restored.kernel_) is Laplacian
        assert np.array_equal(getattr(restored, method)(NEW), found)


def test_the_flags_take_a_new_kernel(laplacian, tmp_path):
    np.savetxt(tmp_path / "rows.csv", np.column_stack([X, CLASSES]), "%.6g", ",")
    report = Shell(tmp_path)("fit rows.csv --kernel laplacian --gamma 0.4 --json").json
    assert (report["kernel"], report["gamma"]) == ("laplacian", 0.4)


def test_a_new_kernel_is_refused_where_it_has_no_formula(laplacian, tmp_path):
    model = SVC(kernel="laplacian").fit(X, CLASSES)
    with pytest.raises(InputError, match=r"verify has no formula .* laplacian"):
        svmqp.verify(model, X, CLASSES)
    for format in ("libsvm", "onnx"):
        with pytest.raises(InputError, match="cannot hold the kernel laplacian"):
            svmqp.export(model, tmp_path / "exported", format=format)
    assert not list(tmp_path.iterdir())


def test_a_kernel_that_is_not_listed_is_refused(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setitem(KERNELS, "laplacian", Laplacian)
        model = SVC(kernel="laplacian").fit(X, CLASSES)
        svmqp.save(model, tmp_path / "model")
    with pytest.raises(InputError, match="'laplacian', which this release"):
        svmqp.load(tmp_path / "model")
    with pytest.raises(InputError, match="kernel must be one of"):
        SVC(kernel="laplacian").fit(X, CLASSES)
    with pytest.raises(InputError, match="Laplacian is not one of svmqp's"):
        svmqp.save(model, tmp_path / "again")


def test_a_subclass_is_not_taken_for_its_parent():
    class Wider(RbfKernel):
        def entries(self, A, B):
            return np.sqrt(super().entries(A, B))

    with pytest.raises(InputError, match="Wider is not one of svmqp's"):
        Problem(X, CLASSES > 0, kernel=Wider())


@pytest.mark.parametrize("name", FORMULAS)
def test_entries_tiles_and_gram_give_one_matrix(name):
    kernel = KERNELS[name](np.float32(0.25), np.int8(2), np.float32(1))
    assert (type(kernel.gamma), type(kernel.degree), type(kernel.coef0)) == (float, int, float)
    expected = pytest.approx(gram(X, X, name, gamma=0.25, degree=2, coef0=1.0), abs=1e-13)
    assert kernel.entries(X, X) == expected
    assert kernel.gram(X, balanced=False).matrix() == expected
    for precision in (0, 1):
        assert kernel.tiles(X, precision, len(X))(X, slice(None))[0].astype(float) == expected


def test_each_kernel_is_listed_under_its_name_and_shown_in_the_help():
    assert all(kind.name == name for name, kind in KERNELS.items())
    fit = typer.main.get_command(app).commands["fit"]
    (text,) = [each.help for each in fit.params if each.name == "kernel"]
    assert all(name in text for name in kernel_names())
