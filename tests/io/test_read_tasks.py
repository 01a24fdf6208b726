"""Numeric targets, files with no label, row weights and folds."""

import numpy as np
import pytest
import scipy.sparse as sp

from svmqp._data.layout import Layout
from svmqp._exceptions import InputError

TEXT = "x;w;price\n1;2;0,5\n2;0;1,25\n3;0,5;7\n"


def test_a_numeric_target(read_text):
    data = read_text(TEXT, task="regression")
    assert (data.y.tolist(), data.classes) == ([0.5, 1.25, 7], ())
    assert Layout.from_json(data.layout.to_json()) == data.layout
    later = read_text("w,x,price\n1,2,\n3,4,5.5\n", layout=data.layout)
    np.testing.assert_array_equal(later.y, [np.nan, 5.5])
    assert read_text("0.25 1:1\n-3e2 2:1\n", task="regression").y.tolist() == [0.25, -300]
    with pytest.raises(InputError, match="line 4, column 'price': 'high'"):
        read_text(TEXT.replace("7", "high"), task="regression")
    with pytest.raises(InputError, match="--task must be"):
        read_text(TEXT, task="ranking")


def test_one_class_needs_no_label(read_text):
    data = read_text(TEXT, task="one_class")
    assert (data.feature_names, data.y) == (("x", "w", "price"), None)
    assert Layout.from_json(data.layout.to_json()) == data.layout
    assert read_text("4,5,6\n", layout=data.layout).X.tolist() == [[4, 5, 6]]
    assert read_text(TEXT, task="one_class", label="x").y.tolist() == ["1", "2", "3"]
    assert read_text("1:1\n2:1\n", task="one_class").y is None


def test_a_column_of_weights(read_text):
    data = read_text(TEXT, task="regression", weight="w")
    assert (data.X.tolist(), data.weights.tolist()) == ([[1], [2], [3]], [2, 0, 0.5])
    assert read_text(TEXT, layout=data.layout).weights.tolist() == [2, 0, 0.5]
    assert read_text("x\n5\n", layout=data.layout).weights is None
    assert read_text(TEXT, task="regression", weight=-1).layout.label == "w"
    with pytest.raises(InputError, match="line 2, column 'w': a weight must"):
        read_text(TEXT.replace(";2;", ";-2;"), task="regression", weight="w")
    with pytest.raises(InputError, match="both --label and --weight"):
        read_text(TEXT, label="w", weight="w")


def test_a_fold_equals_a_file_of_its_training_rows(read_text):
    rows = ["1,u,a", "?,u,b", "3,?,a", "8,v,b", "100,v,a", "200,v,b", "?,w,a"]
    data = read_text("\n".join(["x,c,y", *rows]), missing="impute")
    layout = read_text("\n".join(["x,c,y", *rows[:4]]), missing="impute").layout
    expected = read_text("\n".join(["x,c,y", *rows]), layout=layout, missing="impute").X
    fold = data.fold(np.arange(4))
    assert data.learns and fold[:, :3].tolist() == expected.tolist() != data.X[:, :3].tolist()
    assert not fold[:, 3].any()
    assert not read_text(TEXT, task="regression").learns


def test_a_wide_one_hot_table_is_sparse(read_text):
    data = read_text("x,c,y\n" + "".join(f"{i % 7},w{i % 600:03},{i % 2}\n" for i in range(1800)))
    rows = np.arange(1800)
    assert sp.issparse(data.X) and sp.issparse(data.fold(rows[:300]))
    assert (data.X.toarray() == np.column_stack([rows % 7, np.eye(600)[rows % 600]])).all()


LONG = "u,v,y\n" + "".join(f"{i % 9},{i % 5}.5,{'ab'[i % 2]}\n" for i in range(4000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2.5", "the row has 2 cells"),
        ("1,2.5,a,NA", "the row has 4 cells"),
        ("1,2.5,a,,7", "the row has 5 cells"),
        ("1,many,a", "column 'v': 'many'"),
        ("1,inf,a", "column 'v': 'inf'"),
        ("True,2.5,a", "column 'u': 'True'"),
        ('1,"2.5,a\n1,"2.5,a', "quotation marks"),
    ],
)
def test_a_fault_below_the_top_rows_is_placed(read_text, row, message):
    with pytest.raises(InputError, match=f"line 4003.*{message}"):
        read_text(f"{LONG}\n{row}\n1,2.5,a\n", missing="impute")


@pytest.mark.parametrize("rows", ["\n,,\n \n7,1e3,a,", '7,"1,000","a\n"', "7,1 000,a,,,"])
def test_an_odd_row_below_the_top_rows_is_read(read_text, rows):
    data = read_text(f"{LONG}{rows}\n\n")
    assert (data.X.shape, data.X[-1].tolist(), data.y[-1]) == ((4001, 2), [7, 1000], "a")


def test_a_decimal_mark_that_first_shows_below_the_top_rows(read_text):
    data = read_text("u;y\n" + "1.000;a\n2;b\n" * 3000 + "0,5;a\n")
    assert data.X[[0, 1, -1], 0].tolist() == [1000, 2, 0.5]
