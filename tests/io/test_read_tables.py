import csv
import io
import unicodedata

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from svmqp._exceptions import InputError

HEADER = "size,count,city,label\n"
BODY = "1.5,20,Zürich,oui\n2.25,1300,Bern,non\n-3.75,45,Bern,oui\n4.5,7,Zürich,non\n"
X = [[1.5, 20, 0, 1], [2.25, 1300, 1, 0], [-3.75, 45, 1, 0], [4.5, 7, 0, 1]]
Y = ["oui", "non", "oui", "non"]


def european(text):
    return text.replace(",", ";").replace(".", ",")


RESAVINGS = {
    "clean": str,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "runs of spaces": lambda text: "  " + text.replace(",", "   "),
    "spaces and tabs": lambda text: text.replace(",", " ").replace(" Z", "\tZ"),
    "stray spaces": lambda text: text.replace(",", " , "),
    "space after commas": lambda text: text.replace(",", ", "),
    "decimal commas": european,
    "decimal commas and spaces": lambda text: european(text).replace(";", " "),
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "thousands points": lambda text: european(text).replace("1300", "1.300"),
    "thousands commas": lambda text: text.replace("1300", '"1,300"'),
    "thousands spaces": lambda text: european(text).replace("1300", "1\xa0300"),
    "title": lambda text: "Survey of cities, 2024\n\n" + text,
    "title with semicolons": lambda text: "Survey, May\n" + european(text),
    "title with spaces": lambda text: "My survey\n" + text.replace(",", " "),
    "padded title": lambda text: "Survey,,,\nRows,4,,\n,,,\n" + text,
    "comments": lambda text: "# A note\n" * 9 + text,
    "empty rows": lambda text: text.replace("oui\n", "oui\n \n,,,\n"),
    "separator at line ends": lambda text: text.replace("\n", ",\n"),
    "separator after some rows": lambda text: text.replace("i\n", "i,\n").replace("n\n", "n,\n"),
    "decomposed accents": lambda text: text.replace("ü", unicodedata.normalize("NFD", "ü"), 1),
    "typographic minus": lambda text: text.replace("-", "−"),
}


@pytest.mark.slow
@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("name", RESAVINGS)
def test_resaved_table_reads_the_same(read_text, name, header):
    layout = read_text(header + BODY).layout
    for options in ({}, {"layout": layout}):
        data = read_text(RESAVINGS[name](header + BODY), **options)
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)
        assert data.layout.label == ("label" if header else "column 4")


@pytest.mark.parametrize("text", ["1,5;a\n2,5;b\n", "1,5 a\n2,5 b\n", ",,x,y\n,,1.5,a\n,,2.5,b\n"])
def test_one_feature(read_text, text):
    data = read_text(text)
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2.5]], ["a", "b"])


def test_names_and_summary(read_text):
    data = read_text(HEADER + BODY)
    assert data.feature_names == ("size", "count", "city=Bern", "city=Zürich")
    assert data.summary().endswith(
        "data: 4 rows, 3 features (4 after one-hot encoding), label: label, 2 classes (non, oui)"
    )
    assert data.notices == ()


@pytest.mark.parametrize(
    "text",
    [
        '"","a","b","y"\n"1",5,6,"p"\n"2",7,8,"q"\n',
        '"a" "b" "y"\n"Fiat 128" 5 6 "p"\n"Volvo" 7 8 "q"\n',
        "a\tb\ty\n1\t5\t6\tp\n2\t7\t8\tq\n",
    ],
)
def test_row_names_are_left_out(read_text, text):
    data = read_text(text)
    assert (data.X.tolist(), data.feature_names) == ([[5, 6], [7, 8]], ("a", "b"))
    assert "row names" in data.notices[0]


@pytest.mark.parametrize(
    ("header", "labels"),
    [("0,1,2,3", "01"), ("0,1,2,y", "01"), ("400,410,420,y", "ab"), ("age,2023,2024,y", "01")],
)
def test_header_of_numbers(read_text, header, labels):
    data = read_text(header + "\n" + "".join(f"9.5,{i}.5,7,{labels[i % 2]}\n" for i in range(12)))
    assert (data.X.shape, data.feature_names) == ((12, 3), tuple(header.split(",")[:3]))
    assert "took line 1 as the header" in data.notices[0]


@pytest.mark.parametrize("header", ["colour,shape,y\n", ""])
def test_table_of_words(read_text, header):
    data = read_text(header + "red,round,a\nred,flat,b\nblue,round,b\nblue,flat,a\n")
    assert data.X.tolist() == [[0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0]]


@pytest.mark.parametrize("label", ["kind", " KIND ", 2, "2", -2])
def test_label_by_name_or_position(read_text, label):
    data = read_text("id,kind,x\n1,10,0.5\n2, 9 ,1.5\n3,10.0,2.5\n", label=label, drop="id")
    assert (data.X.tolist(), data.y.tolist()) == ([[0.5], [1.5], [2.5]], [10, 9, 10])
    assert data.classes == ("9", "10")


@pytest.mark.parametrize("form", ["{}", "P{}", "10{}07"])
def test_id_column_gets_a_notice(read_text, form):
    text = "".join(f"{form.format(i)},{i % 3},{i % 2}\n" for i in range(10, 30))
    assert "column 1 looks like an id" in read_text(text).notices[0]
    assert read_text(text, drop=[1]).notices == ()


def test_missing_cells(read_text):
    text = "x,c,y\n1,u,a\n?,v,b\n3,NA,a\n8,v,b\n100,v,\n"
    with pytest.raises(InputError, match=r"line 3, column 'x'.*3 missing cells.*--missing"):
        read_text(text)
    dropped = read_text(text, missing="drop")
    assert dropped.X.tolist() == [[1, 1, 0], [8, 0, 1]]
    assert dropped.kept.tolist() == [True, False, False, True, False]
    imputed = read_text(text, missing="impute")
    assert imputed.X.tolist() == [[1, 1, 0], [3, 0, 1], [3, 0, 1], [8, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + BODY.replace("45", "many"), "line 4, column 'count': 'many'"),
        (BODY.replace("20", "many"), "line 1, column 2: 'many'"),
        (BODY.replace("20", "1e999"), "line 1, column 2: '1e999'"),
        (BODY.replace("2.25", '"2,25"'), "line 2, column 1: '2,25'"),
        ("x,y\n5%,a\n7,b\n", "line 2, column 'x': '5%'.*every number"),
        ("x,y\n$5,a\n€7,b\n", r"line 2, column 'x': '\$5'.*every number"),
        ('x,y\n"1,234",a\n7,b\n', "line 2, column 'x'.*thousands"),
        (HEADER + "cm,pieces,,\n" + BODY, "line 2, column 'size': 'cm'"),
        (BODY.replace("1.5,20,Zürich", "1.5,20"), "line 1: the row has 3 cells"),
        (BODY.replace("45,", "45,1,"), "line 3: the row has 5 cells"),
        (BODY.replace("45,Bern,", '45,Bern,"'), "line 3.*quotation marks"),
        (BODY + "1,2,Bern,Oui\n", "line 5, column 4: 'Oui' is nearly the label 'oui'"),
        ("x,y\n1,0.5\n2,0.7\n3,1.9\n", "continuous.*--label"),
        ("".join(f"1,{i * 37}\n" for i in range(50)), "continuous.*--label"),
        ("a,b,y\n1,5,2,5,p\n2,5,3,5,q\n", "line 1: the header has 3 names.*5 cells"),
        (HEADER, "no data"),
        (" \n", "empty"),
    ],
)
def test_bad_table_is_refused_with_its_place(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_unknown_column_lists_the_choices(read_text):
    with pytest.raises(InputError, match=r"no column 'town'.*--drop one of 'size'.*1 to 4"):
        read_text(HEADER + BODY, drop=["town"])


QUICK = settings(
    max_examples=150,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@seed(0)
@QUICK
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=2, max_size=8),
    separator=st.sampled_from(",;\t "),
    classes=st.sampled_from([("0", "1"), ("да", "нет"), ("a, b", 'say "c"'), ("是", "否")]),
    header=st.booleans(),
)
@pytest.mark.slow
def test_what_csv_writes_is_read_back_exactly(read_text, rows, separator, classes, header):
    labels = [classes[i % 2] for i in range(len(rows))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([["u", "v", "y"]] * header)
    writer.writerows([*row, label] for row, label in zip(rows, labels, strict=True))
    data = read_text(text.getvalue())
    assert (data.X.tolist(), data.y.tolist()) == ([list(row) for row in rows], labels)


PIECES = [*"012a,,;\t \n\n\n\"':.?#-{", "1:2", "NA", "@relation r\n", "@attribute x ", "@data\n"]


@seed(0)
@QUICK
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
@pytest.mark.slow
def test_any_text_is_read_or_refused(read_text, text):
    for layout in (None, read_text("x,y\n1,a\n2,b\n").layout, read_text("1 1:2\n").layout):
        try:
            data = read_text(text, layout=layout, missing="impute")
        except InputError as error:
            assert "data" in str(error)
        else:
            assert data.X.shape[0] == data.kept.sum() > 0


def test_categories_that_look_like_numbers(read_text):
    text = "doors,size,y\n2,1,a\n4,2,b\n5more,3,a\n"
    with pytest.raises(InputError, match=r"line 4, column 'doors': '5more'.*--categorical"):
        read_text(text)
    data = read_text(text, categorical=1)
    assert data.feature_names == ("doors=2", "doors=4", "doors=5more", "size")
    assert data.X.tolist() == [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3]]


def test_commas_list_columns_unless_they_are_in_a_name(read_text):
    text = "a;b;a,b;y\n1;2;3;p\n4;5;6;q\n"
    assert read_text(text, drop="b, 1").feature_names == ("a,b",)
    assert read_text(text, drop="a,b").feature_names == ("a", "b")


def test_a_short_file_of_distinct_labels_is_refused(read_text):
    with pytest.raises(InputError, match=r"continuous.*--label"):
        read_text("".join(f"0.5,{i * 37}\n" for i in range(8)))


@pytest.mark.parametrize("text", ["1,a\n-1e308,b\n", "0 1:1\n1 1:1e100\n"])
def test_a_value_that_would_overflow_is_refused(read_text, text):
    with pytest.raises(InputError, match=r"line 2.*past the limit of 1e\+100"):
        read_text(text)
