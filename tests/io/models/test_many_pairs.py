"""The summaries of many pairs are stored as arrays, and must come back as they were."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from numpy.lib import recfunctions

from svmqp import SVC, InputError, NuSVC, load, save
from tests.model.test_cost_of_prediction import blobs


def with_a_large_class():
    """Its pairs are solved alone, and the others in batches."""
    X, y = blobs(8, 4)
    large = np.random.default_rng(1).normal(size=(260, 5))
    return np.vstack([X, large]), np.append(y, np.full(260, 3))


@pytest.mark.parametrize(
    "model, data",
    [
        (SVC(), blobs(8, 4)),
        (NuSVC(), blobs(8, 4)),
        (SVC(penalty="squared_hinge"), blobs(8, 4)),
        (SVC(kernel="linear"), with_a_large_class()),
    ],
)
def test_every_summary_survives_files_and_pickles(model, data, tmp_path):
    X, y = data
    pairs = tuple(model.fit(X, np.char.add("é", y.astype(str))).summary().pairs)
    copy = model
    for _ in range(2):
        save(copy, tmp_path / "model")
        with np.load(tmp_path / "model") as file:
            assert len(file["batched"]) >= 21
        copy = pickle.loads(pickle.dumps(load(tmp_path / "model")))
        assert tuple(copy.summary().pairs) == pairs
        assert copy.certificate_ == model.certificate_
        assert np.array_equal(getattr(copy, "rho_", 0), getattr(model, "rho_", 0))
    assert tuple(pickle.loads(pickle.dumps(model)).summary().pairs) == pairs


def changed(table, field, value):
    table = table.copy()
    table[field][0] = value
    return table


DAMAGE = {
    "a pair is missing": lambda table: table[1:],
    "a pair is there twice": lambda table: changed(table, "number", table["number"][1]),
    "a field is missing": lambda table: recfunctions.drop_fields(table, "primal"),
    "no fields": lambda table: table["gap"],
    "a matrix": lambda table: table[None],
    "a negative count": lambda table: changed(table, "inside", -1),
    "no margin": lambda table: changed(table, "margin", 0),
    "text for numbers": lambda table: table.astype([(key, "S8") for key in table.dtype.names]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_table_is_refused(damage, tmp_path):
    save(SVC().fit(*blobs(8, 4)), tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as whole, zipfile.ZipFile(tmp_path / "x", "w") as new:
        for name in whole.namelist():
            with new.open(name, "w") as member:
                if name == "batched.npy":
                    np.save(member, DAMAGE[damage](np.load(io.BytesIO(whole.read(name)))))
                else:
                    member.write(whole.read(name))
    with pytest.raises(InputError, match="bad batched"):
        load(tmp_path / "x")


def test_a_flipped_bit_in_a_stored_array_is_noticed(tmp_path):
    model = SVC().fit(*blobs(8, 4))
    save(model, tmp_path / "model")
    content = bytearray((tmp_path / "model").read_bytes())
    content[content.index(model.intercept_.tobytes())] ^= 1
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model")
