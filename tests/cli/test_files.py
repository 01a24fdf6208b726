"""What every command does with pipes, sheets, precomputed kernels and a machine that runs out."""

import errno
import io
import os
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.svm import SVC

from svmqp._cli import app
from tests.io.models.commands import SVM_TRAIN, Shell, clusters
from tests.io.test_read_formats import ROWS, TEXT, workbook


@pytest.fixture
def svmqp(tmp_path):
    return Shell(tmp_path)


def test_a_model_from_a_pipe_predicts_a_sheet(svmqp, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT)))
    svmqp("fit - -o model --C 100")
    (svmqp.folder / "book").write_bytes(workbook(first=[["a", "b"], [1, 2]], second=ROWS))
    assert svmqp("predict model book --sheet second").labels == ["a", "b", "b"]
    svmqp("gap model book --sheet 2")


def test_serial_numbers_choose_a_precomputed_kernels_columns(svmqp):
    X, y = clusters()
    K, chosen = X @ X.T, np.random.default_rng(0).permutation(30)[:20]
    pairs = [" ".join(f"{j}:{k}" for j, k in enumerate(row, 1)) for row in K.tolist()]
    rows = [f"{y[i]} 0:{i + 1} {pairs[i]}\n" for i in range(30)]
    svmqp.write("some", "".join(rows[i] for i in chosen))
    svmqp.write("all", "".join(rows))
    svmqp("fit some -o model --kernel precomputed --tol 1e-10")
    svmqp("gap model some")
    libsvm = SVC(kernel="precomputed", tol=1e-9).fit(K[np.ix_(chosen, chosen)], y[chosen])
    expected = libsvm.decision_function(K[:, chosen])
    assert svmqp("predict model all --scores").scores == pytest.approx(expected, abs=1e-3)
    svmqp.write("bad", rows[0] + rows[1].replace("0:2 ", "0:31 ", 1))
    assert "row 2 has 31" in svmqp.refusal("fit bad --kernel precomputed")


def test_libsvms_precomputed_model_is_checked_on_rows_in_another_order(svmqp):
    rows = (SVM_TRAIN / "gram.svm").read_text().splitlines(keepends=True)
    svmqp.write("straight", "".join(rows))
    svmqp.write("turned", "".join(rows[3:] + rows[:3]))
    line = f"gap '{SVM_TRAIN / 'gram.model'}' {{}} --C 1 --tol 0.1 --json"
    straight, turned = (svmqp(line.format(name)).json for name in ("straight", "turned"))
    assert turned["primal"] == pytest.approx(straight["primal"], rel=1e-9)


@pytest.mark.parametrize(
    ("error", "words"),
    [(MemoryError(), "not enough memory"), (OSError(errno.ENOSPC, "No space", "f"), "f cannot be")],
)
def test_lack_of_memory_or_disk_is_one_message(svmqp, monkeypatch, error, words):
    monkeypatch.setattr(app, "app", Mock(side_effect=error))
    assert words in svmqp.refusal("solvers")


def test_another_error_is_blamed_on_memory_only_if_that_is_short(svmqp, monkeypatch):
    monkeypatch.setattr(app, "app", Mock(side_effect=ImportError("failed to map segment")))
    with pytest.raises(ImportError):
        svmqp("solvers")
    monkeypatch.setattr(app, "SPARE_MEMORY", 2**62)
    assert "not enough memory" in svmqp.refusal("solvers")


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_output_to_a_full_disk(unbuffered):
    command = [sys.executable, "-c", "from svmqp._cli.app import main; main()", "--version"]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert b"the output cannot be written" in done.stderr
