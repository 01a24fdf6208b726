import io
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import InputError, load, save
from svmqp._data import limits
from tests.io.models.commands import SVM_TRAIN, VERSION_1

SAMPLES = {"table": VERSION_1 / "table.csv", "sparse": SVM_TRAIN / "two.svm"}
WHOLE = (VERSION_1 / "table.svmqp").read_bytes()
JUNK = [None, True, -1, 0, 2, 10**30, 0.5, "", "x", [], [[]], [None], {}]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model"


def members(sample):
    with zipfile.ZipFile(VERSION_1 / f"{sample}.svmqp") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, sample, name, content):
    with zipfile.ZipFile(path, "w") as archive:
        for member, original in members(sample).items():
            archive.writestr(member, content if member == name else original)


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


@pytest.mark.parametrize("length", [0, 1, 30, len(WHOLE) // 2, len(WHOLE) - 1])
def test_truncated_file(path, length):
    path.write_bytes(WHOLE[:length])
    with pytest.raises(InputError, match="model: the model file is truncated"):
        load(path)


@settings(max_examples=60)
@given(position=st.integers(0, len(WHOLE) - 1), bit=st.integers(0, 7))
def test_a_flipped_bit_never_changes_a_score(path, position, bit):
    content = bytearray(WHOLE)
    content[position] ^= 1 << bit
    path.write_bytes(content)
    try:
        scores = load(path).decision_function(np.eye(3))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert (scores == load(VERSION_1 / "table.svmqp").decision_function(np.eye(3))).all()


def test_newer_version(path):
    rewrite(path, "table", "model.json", json.dumps({"format": "svmqp-model", "version": 5}))
    with pytest.raises(InputError, match=r"version 5, from a newer svmqp.*Upgrade"):
        load(path)


def test_other_files(path):
    np.savez(path, np.eye(2))
    for other in (path.with_suffix(".npz"), SAMPLES["table"]):
        with pytest.raises(InputError, match="not a model file"):
            load(other)
    with pytest.raises(InputError, match="cannot be read"):
        load(path.parent)
    with pytest.raises(InputError, match="svm-predict"):
        load(SVM_TRAIN / "rbf.model")


def test_a_pickle_in_the_file_is_not_run(path, tmp_path):
    class Trace:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    rewrite(path, "table", "intercept.npy", npy(np.array([Trace()], object)))
    with pytest.raises(InputError, match="damaged"):
        load(path)
    assert not (tmp_path / "ran").exists()


def edits(value):
    """Each way to put junk in one place of a JSON value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from ({**value, key: edit} for edit in edits(item))
    elif isinstance(value, list) and value:
        yield from ([edit, *value[1:]] for edit in edits(value[0]))
    yield from JUNK


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.slow
def test_an_edited_document_is_refused_or_usable(path, sample):
    refused = 0
    for document in edits(json.loads(members(sample)["model.json"])):
        rewrite(path, sample, "model.json", json.dumps(document))
        try:
            model = load(path)
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            width = getattr(model, "svm", model).n_features_in_
            assert model.predict(np.ones((1, width)))[0] in model.classes_
            assert "status" in str(model.summary())
    assert refused > 500


@pytest.mark.parametrize("sample", SAMPLES)
def test_an_array_of_the_wrong_shape_or_kind_is_refused(path, sample):
    arrays = {name: data for name, data in members(sample).items() if name.endswith(".npy")}
    for name, data in arrays.items():
        array = np.load(io.BytesIO(data))
        outside = -array - 1 if array.dtype.kind == "i" else array * np.nan
        for wrong in (array[..., 1:], array[None], array.astype(str), outside):
            rewrite(path, sample, name, npy(wrong))
            with pytest.raises(InputError, match="damaged"):
                load(path)


def test_sparse_indices_past_the_width_are_refused(path):
    indices = np.load(io.BytesIO(members("sparse")["vectors_indices.npy"]))
    rewrite(path, "sparse", "vectors_indices.npy", npy(indices + 1))
    with pytest.raises(InputError, match="bad vectors_indices"):
        load(path)


def test_size_limit_holds_both_ways(path, monkeypatch):
    model = load(VERSION_1 / "table.svmqp")
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    for use in (lambda: load(VERSION_1 / "table.svmqp"), lambda: save(model, path)):
        with pytest.raises(InputError, match="past the limit"):
            use()


@pytest.mark.parametrize(
    ("failure", "seen"),
    [
        (OSError(28, "No space left on device"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, failure, seen):
    def fail(descriptor):
        raise failure

    (tmp_path / "model").write_bytes(WHOLE)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen):
        save(load(VERSION_1 / "sparse.svmqp"), tmp_path / "model")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [WHOLE]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_keeps_a_link_and_a_private_mode(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    save(load(VERSION_1 / "table.svmqp"), tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert load(tmp_path / "real").layout.label == "Art"
