import json

import pytest

from svmqp._data.layout import Layout
from svmqp._exceptions import InputError

TRAIN = "id,x,colour,y\n1,1.5,red,1\n2,2.5,blue,2\n3,9,red,1\n"


@pytest.fixture
def layout(read_text):
    return read_text(TRAIN, drop="id").layout


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("Y,Colour,remark,X\n2.0,BLUE,hello,7\n", ["2"]),
        ("colour;x\nblue;7,0\n", None),
        ("x,colour,y\n7,blue,?\n", None),
        ("9,7,blue,2\n", ["2"]),
        ("9,7,blue\n", None),
        ("9,7,blue,\n", None),
        ("7,blue,2\n", ["2"]),
        ("7,blue\n", None),
    ],
)
def test_columns_are_matched(read_text, layout, text, y):
    data = read_text(text, layout=layout)
    assert data.X.tolist() == [[7, 1, 0]]
    assert (None if data.y is None else data.y.tolist()) == y
    assert data.classes == ("1", "2")


def test_unseen_category_and_label(read_text, layout):
    data = read_text("x,colour,y\n7,green,3\n8,red,\n", layout=layout)
    assert (data.X.tolist(), data.y.tolist()) == ([[7, 0, 0], [8, 0, 1]], ["3", ""])
    assert "never saw: 'green'" in data.notices[0]
    assert "never saw: '3'" in data.notices[1]


def test_missing_cells_at_prediction(read_text, layout):
    text = "x,colour\n?,blue\n100,\n200,blue\n"
    imputed = read_text(text, layout=layout, missing="impute")
    assert imputed.X.tolist() == [[2.5, 1, 0], [100, 0, 1], [200, 1, 0]]
    dropped = read_text(text, layout=layout, missing="drop")
    assert (dropped.X.tolist(), dropped.kept.tolist()) == ([[200, 1, 0]], [False, False, True])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "lacks 'colour'"),
        ("1,2,red,1,5\n", "5 columns, but the training file had 4"),
        ("x,colour\nbig,red\n", "line 2, column 'x': 'big'"),
        ("x;colour\n1,234;red\n", "line 2, column 'x'.*thousands"),
        ("1 1:2\n", "training used a table"),
    ],
)
def test_unfit_file_is_refused(read_text, layout, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text, layout=layout)


def test_absent_id_is_not_mistaken_for_absent_label(read_text):
    layout = read_text("71,5,6,0\n72,7,8,1\n", drop=1).layout
    assert read_text("73,5,6\n", layout=layout).X.tolist() == [[5, 6]]
    with pytest.raises(InputError, match="not clear which"):
        read_text("5,6,1\n", layout=layout)


def test_one_feature_with_decimal_commas(read_text):
    layout = read_text("x;y\n1,5;a\n2,5;b\n").layout
    assert read_text("x\n3,5\n4,25\n", layout=layout).X.tolist() == [[3.5], [4.25]]


@pytest.mark.parametrize("text", [TRAIN, "+1 0:1\n-1 4:2\n"])
def test_layout_survives_json(read_text, text):
    layout = read_text(text).layout
    assert Layout.from_json(json.loads(json.dumps(layout.to_json(), allow_nan=False))) == layout


@pytest.mark.parametrize("junk", [[[]], {}, -1.5e308 * 10, 10**400])
def test_damaged_layout_is_refused(layout, junk):
    good = layout.to_json()
    damaged = [junk, {**good, "width": 4}, *({**good, key: junk} for key in good)]
    for position, column in enumerate(good["columns"]):
        for key in column:
            columns = list(good["columns"])
            columns[position] = {**column, key: junk}
            damaged.append({**good, "columns": columns})
    for data in damaged:
        with pytest.raises(InputError, match="damaged"):
            Layout.from_json(data)


def test_a_row_without_a_label_is_not_dropped_at_prediction(read_text, layout):
    data = read_text("x,colour,y\n7,red,\n8,red,1\n", layout=layout, missing="drop")
    assert data.y.tolist() == ["", "1"]


def test_numeric_categories_match_by_value(read_text):
    layout = read_text("doors,y\n2,a\n4,b\n", categorical="doors").layout
    assert read_text("doors\n4.0\n2.0\n", layout=layout).X.tolist() == [[0, 1], [1, 0]]
