import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from svmqp import InputError, load, read, save
from svmqp._training import scaling
from svmqp._training.scaling import learn_scaling
from tests.io.models.commands import VERSION_1

MODEL, TABLE = VERSION_1 / "table.svmqp", VERSION_1 / "table.csv"


@pytest.mark.filterwarnings("ignore:the DataFrame. filled 1 missing cell")
def test_a_file_a_frame_and_a_matrix_give_the_same_scores():
    model = load(MODEL)
    data, frame = model.read(TABLE), pd.read_csv(TABLE, sep=";", decimal=",")
    for rows in (data.X, frame, frame[["Stadt", "Größe"]]):
        np.testing.assert_array_equal(model.decision_function(rows), model.decision_function(data))
    stored = pd.read_csv(VERSION_1 / "table.scores", sep="\t", header=None)
    assert model.predict(frame).tolist() == stored[0].tolist()


def test_a_frame_with_an_unseen_category_warns():
    with pytest.warns(UserWarning, match="never saw: 'Genf'") as seen:
        load(MODEL).predict(pd.DataFrame({"Größe": [1.0], "Stadt": ["Genf"]}))
    assert seen[0].filename == __file__


def test_rows_that_do_not_fit_are_refused():
    cases = {
        "lacks 'Stadt'": pd.DataFrame({"Größe": [1.0]}),
        "'big' is not a plain": pd.DataFrame({"Größe": ["big"], "Stadt": ["Bern"]}),
        "it is empty": pd.DataFrame(columns=["Größe", "Stadt"]),
        "X has 4 columns": np.ones((1, 4)),
        "read in another way": read(TABLE, missing="impute"),
    }
    for message, rows in cases.items():
        with pytest.raises(InputError, match=message):
            load(MODEL).predict(rows)


def test_saving_again_keeps_the_encoding_and_the_scaling(tmp_path):
    model = load(MODEL)
    save(model, tmp_path / "again")
    again, data = load(tmp_path / "again"), model.read(TABLE)
    np.testing.assert_array_equal(again.decision_function(data), model.decision_function(data))


@settings(max_examples=40)
@given(arrays(float, (6, 3), elements=st.integers(-50, 50).map(lambda k: k / 8)), st.booleans())
def test_scaling_agrees_with_scikit_learn(X, sparse):
    rows, varies = sp.csr_array(X) if sparse else X, np.ptp(X, axis=0) > 0
    for kind, scaler in {"standard": StandardScaler(), "range": MinMaxScaler((-1, 1))}.items():
        scaled = sp.csr_array(learn_scaling(rows, kind).apply(rows)).toarray()
        np.testing.assert_allclose(scaled, scaler.fit_transform(X) * varies, atol=1e-12)


def test_large_sparse_data_stays_sparse_and_in_range(monkeypatch):
    monkeypatch.setattr(scaling, "MAX_SHIFTED_CELLS", 5)
    X = sp.csr_array([[0, 4.0, -1], [2, 0, 8], [0, 1, 0]])
    scaled = learn_scaling(X, "range").apply(X)
    np.testing.assert_allclose(scaled.toarray(), MaxAbsScaler().fit_transform(X).toarray())
