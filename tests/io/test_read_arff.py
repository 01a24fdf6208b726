import pytest

from svmqp._exceptions import InputError

ARFF = """% A comment
@RELATION cities

@ATTRIBUTE 'größe cm' REAL
@attribute "doors" {2, 4, 5more}
@attribute city {Zürich, 'New York', 'Bonn, DE'}
@attribute note string
@attribute class {oui,non}
@DATA
1.5,2,Zürich,'it\\'s',oui
% Another
2.5, 4, 'New York', x, non
3.5,5more,'Bonn, DE',x,oui
"""


@pytest.mark.parametrize("text", [ARFF, ARFF.replace("\n", " \r\n"), ARFF.replace("'", '"')])
def test_declared_types_are_kept(read_text, text):
    data = read_text(text, drop="note")
    assert data.X.tolist() == [
        [1.5, 1, 0, 0, 0, 0, 1],
        [2.5, 0, 1, 0, 0, 1, 0],
        [3.5, 0, 0, 1, 1, 0, 0],
    ]
    assert data.feature_names[:2] == ("größe cm", "doors=2")
    assert data.y.tolist() == ["oui", "non", "oui"]


def test_csv_can_be_predicted_after_arff(read_text):
    layout = read_text(ARFF, drop="note").layout
    data = read_text("city,doors,größe cm\nZürich,4,9\n", layout=layout)
    assert data.X.tolist() == [[9, 0, 1, 0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "?", "line 12, column 'größe cm'.*--missing"),
        ("2.5", "big", "line 12, column 'größe cm': 'big'"),
        ("x, non", "x, nom", "line 12, column 'class': 'nom' is not among"),
        ("x, non", "x, non, 7", "line 12: the row has 6 cells"),
        ("REAL", "complex", "line 4: this is not an attribute"),
        ("@DATA", "", "@data"),
        ("1.5,2,", "{0 1.5,", "line 10: sparse ARFF"),
    ],
)
def test_bad_arff_is_refused_with_its_place(read_text, old, new, message):
    with pytest.raises(InputError, match=message):
        read_text(ARFF.replace(old, new))
