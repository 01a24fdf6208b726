"""Rows and labels stay themselves: no row is shifted, no class is merged, no total is fitted."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import svmqp
from svmqp import InputError


def labelled(labels, rows=24):
    return "x,y\n" + "".join(f"{i % 5},{labels[i % len(labels)]}\n" for i in range(rows))


@pytest.mark.parametrize(
    "classes",
    [
        ("1.1", "1.10", "1.2"),
        ("900000000000207008", "900000000000207009"),
        ("007", "7", "12"),
        ("10E2", "1E3"),
        ("AS", "EU", "NA"),
    ],
)
def test_distinct_codes_stay_distinct(read_text, classes):
    train = read_text(labelled(classes))
    assert train.classes == classes
    assert tuple(read_text(labelled(classes), layout=train.layout).y[: len(classes)]) == classes


def test_one_number_in_several_forms_is_one_class(read_text):
    train = read_text(labelled(["+1", "1", "1.0", "1.000000e+00", "0.5"]))
    assert train.classes == ("0.5", "+1")
    assert read_text(labelled(["0.50", "01"], 2), layout=train.layout).y.tolist() == ["0.5", "+1"]


def test_long_codes_in_parquet_keep_their_digits_beside_a_missing_one(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    codes = [2**60, 2**60 + 1, None] * 2
    parquet.write_table(arrow.table({"x": range(6), "y": codes}), tmp_path / "t")
    assert svmqp.read(tmp_path / "t", missing="drop").classes == (str(2**60), str(2**60 + 1))


@pytest.mark.parametrize(("low", "high"), [("-1", "+1"), ("9", "10"), ("-2", "-1")])
@pytest.mark.parametrize("kind", [svmqp.SVM, svmqp.SVC, svmqp.LinearSVC])
def test_the_larger_number_is_the_positive_class_in_python(read_text, tmp_path, low, high, kind):
    data = read_text(f"{high} 1:1\n{high} 1:2\n{low} 1:-1\n{low} 1:-2\n")
    assert svmqp.Problem(data.X, data.y).y.tolist() == [1, 1, -1, -1]
    fitted = kind().fit(data.X, data.y)
    svmqp.save(fitted, tmp_path / "m")
    for model in (fitted, pickle.loads(pickle.dumps(fitted)), svmqp.load(tmp_path / "m")):
        assert model.classes_.tolist() == [int(low), int(high)]
        assert model.score(data.X, data.y) == 1
        assert roc_auc_score(data.y, model.decision_function(data.X)) == 1
        assert svmqp.verify(model, data.X, data.y).relative_gap < 2e-6


@pytest.mark.parametrize("classes", [("-1", "+1"), ("-2", "-1", "2", "10"), ("2", "10", "J", "Q")])
def test_labels_serve_the_wrappers_and_metrics_of_scikit_learn(read_text, classes):
    count = len(classes)
    data = read_text("".join(f"{classes[i % count]} {i % count + 1}:1\n" for i in range(40)))
    assert data.labels.tolist() == list(classes) * (40 // count)
    assert OneVsRestClassifier(svmqp.SVC()).fit(data.X, data.y).score(data.X, data.y) == 1
    model = svmqp.SVC(probability=True).fit(data.X, data.y)
    assert log_loss(data.y, model.predict_proba(data.X)) < 0.5


def test_a_file_for_prediction_has_numbers_if_training_had(read_text):
    layout = read_text(labelled(["+1", "-1"])).layout
    assert read_text("x,y\n1,1\n2,3\n", layout=layout).y.tolist() == [1, 3]
    data = read_text("x,y\n1,-1\n2,\n3,other\n", layout=layout)
    np.testing.assert_array_equal(data.y, [-1, np.nan, np.nan])
    assert data.labels.tolist() == ["-1", "", "other"]


def test_many_classes_of_libsvm_get_advice_that_can_be_followed(read_text):
    (notice,) = read_text("".join(f"{i % 60} 1:{i}\n" for i in range(300))).notices
    assert notice.endswith("may be continuous. If the labels are amounts, use --task regression.")


LINES = st.lists(st.sampled_from(["1,2", "3,4", ",", "", '"",""', "  "]), max_size=8)


@settings(max_examples=40)
@given(lines=LINES, end=st.sampled_from(["\n", "\r\n"]))
def test_a_file_for_prediction_has_the_rows_that_pandas_counts(tmp_path_factory, lines, end):
    path = tmp_path_factory.mktemp("rows") / "data"
    path.write_text("a,b,y\n1,2,no\n3,4,yes\n5,6,no\n")
    layout = svmqp.read(path).layout
    path.write_bytes(end.join(["a,b", *lines, "7,8", *lines, ""]).encode())
    frame = pd.read_csv(path)
    for rule in ("error", "drop"):
        data = svmqp.read(path, layout=layout, missing=rule)
        assert data.kept.tolist() == frame.a.notna().tolist()
    filled = svmqp.read(path, layout=layout, missing="impute")
    assert filled.X.tolist() == frame.fillna({"a": 3, "b": 4}).to_numpy().tolist()


SALES = pd.DataFrame(
    {"region": ["N"] * 6 + ["S"] * 6, "year": 2024, "staff": range(3, 15), "y": np.arange(12) / 4}
)


def summed(rows, name):
    return pd.DataFrame([{"region": name, "staff": rows.staff.sum(), "y": rows.y.sum()}])


@pytest.mark.parametrize(
    "parts",
    [
        [SALES, summed(SALES, "Total")],
        [SALES, summed(SALES, "")],
        [summed(SALES, "Svenska regioner"), SALES],
        [SALES, pd.DataFrame([{"region": "Average", "staff": 8.5, "y": 1.375}])],
        [
            *(SALES[:6], summed(SALES[:6], "N Total")),
            *(SALES[6:], summed(SALES[6:], "S Total")),
            summed(SALES, "Grand Total"),
        ],
    ],
)
def test_totals_are_left_out(read_text, parts):
    clean = read_text(SALES.to_csv(index=False), task="regression")
    text = pd.concat(parts)[list(SALES)].to_csv(index=False)
    for data in (read_text(text, task="regression"), read_text(text, layout=clean.layout)):
        assert (data.X.tolist(), data.y.tolist()) == (clean.X.tolist(), clean.y.tolist())
        assert len(data.kept) == sum(map(len, parts))
        assert any("sum up other rows" in notice for notice in data.notices)


def test_a_row_that_only_looks_like_a_total_stays(read_text):
    firms = SALES.assign(region=[*"abcabcabcab", "Total"], y=3.0 ** np.arange(12))
    assert read_text(firms.to_csv(index=False), task="regression").kept.all()


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("columns", [["region", "staff", "y"], ["y", "region"]])
def test_joined_files_read_as_one_table(read_text, mark, columns):
    text = mark + SALES[columns].to_csv(index=False)
    one, two = (read_text(text * n, task="regression", label="y") for n in (1, 2))
    assert (two.X.tolist(), two.y.tolist()) == (2 * one.X.tolist(), 2 * one.y.tolist())
    assert read_text(text * 2, layout=one.layout).kept.tolist() == [
        *[True] * 12,
        False,
        *[True] * 12,
    ]


def test_a_repeated_row_of_words_is_not_guessed_at(read_text):
    with pytest.raises(InputError, match="line 8: the row repeats line 1"):
        read_text(("colour,sold\n" + "red,no\nblue,yes\n" * 3) * 2)


def test_the_numbers_that_pandas_puts_above_a_matrix_are_no_row(read_text):
    X = np.arange(12).reshape(4, 3) + 0.5
    layout = read_text(pd.DataFrame(X).assign(y=[*"abab"]).to_csv(index=False, header=False)).layout
    for index in (False, True):
        assert (
            read_text(pd.DataFrame(X).to_csv(index=index), layout=layout).X.tolist() == X.tolist()
        )
    named = pd.DataFrame(X, columns=[*"pqr"])
    assert read_text(named.to_csv(), layout=layout).X.tolist() == X.tolist()
    with pytest.raises(InputError, match="would take column 'index' for a feature"):
        read_text(named.reset_index().to_csv(index=False), layout=layout)


def test_a_label_that_comes_first_is_not_passed_over(read_text):
    arff = "@relation r\n@attribute {} {{a,b}}\n@attribute w numeric\n@data\na,1\nb,0\n".format
    assert read_text(arff("@@class@@")).classes == ("a", "b")
    for text in (arff("kind"), "label,pixel\n1,0\n2,1\n"):
        with pytest.raises(InputError, match=r"the label may be the first.*--label"):
            read_text(text)
        assert read_text(text, label=-1).classes == ("0", "1")


def test_the_cost_of_an_svmlight_row_is_its_weight(read_text):
    data = read_text("+1 cost:2.5 1:3\n-1 2:4\n-1 qid:1 cost:0.5 1:1\n")
    assert data.X.toarray().tolist() == [[3, 0], [0, 4], [1, 0]]
    assert data.weights.tolist() == [2.5, 1, 0.5]


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda file, X: savemat(file, {"X": X}), "MATLAB"),
        (np.save, "NumPy"),
        (np.savez, "NumPy"),
        (lambda file, X: pickle.dump(X, file), "pickle"),
    ],
)
def test_a_binary_format_is_refused_by_its_name(read_text, write, name):
    file = io.BytesIO()
    write(file, np.eye(3))
    with pytest.raises(InputError, match=f"{name}.*CSV"):
        read_text(file.getvalue())


def test_thousands_are_not_read_as_decimals(read_text):
    with pytest.raises(InputError, match=r"'2\.988' may hold a decimal mark or a thousands"):
        read_text("x;y\n988;a\n2.988;b\n")
    layout = read_text("x;z;y\n1.200;0,5;a\n3.400;1,5;b\n").layout
    book = io.BytesIO()
    pd.DataFrame({"x": ["2.988"], "z": [0.5]}).to_excel(book, index=False)
    with pytest.raises(InputError, match=r"'2\.988' is text, and may hold a decimal mark"):
        read_text(book.getvalue(), layout=layout)


PARTS = pd.DataFrame(
    {
        "x": np.arange(12.0),
        "store": pd.Categorical(["007", "a/b", "300"] * 4),
        "open": pd.array([True, False] * 6, "boolean"),
        "y": ["01", "01", "02"] * 4,
    }
)


@pytest.mark.parametrize("keys", [["store", "y"], ["open"]])
def test_a_partitioned_folder_reads_as_the_one_file(tmp_path, keys):
    PARTS.to_parquet(tmp_path / "one")
    PARTS.to_parquet(tmp_path / "parts", partition_cols=keys)
    one, parts = svmqp.read(tmp_path / "one"), svmqp.read(tmp_path / "parts")
    order = parts.X[:, 0].argsort()
    assert parts.layout == one.layout
    assert (parts.X[order].tolist(), parts.y[order].tolist()) == (one.X.tolist(), one.y.tolist())


def test_parts_may_differ_in_their_index_and_their_types_and_may_hold_their_key(tmp_path):
    first, second = PARTS.convert_dtypes(), PARTS.assign(x=PARTS.x + 0.5)[PARTS.x % 5 > 0]
    for name, frame in (("year=1", first.assign(year=1)), ("year=2", second.assign(year=2))):
        (tmp_path / name).mkdir()
        frame.to_parquet(tmp_path / name / "0.parquet")
    data = svmqp.read(tmp_path, label="y")
    assert data.X[:, 0].tolist() == [*first.x, *second.x]
    assert data.X[:, -1].tolist() == [1] * len(first) + [2] * len(second)


def test_a_long_table_of_words_keeps_its_gaps_and_its_rows(read_text):
    """From a hundred rows up, pandas hands over a column of few words as categories."""
    text = "x,city,y\n" + "1,Bern,01\n2, Genf ,2\n" * 60 + "3,,2\n,,\n\n4,NA,01\n"
    train = read_text(text, missing="impute")
    assert (train.classes, train.X[-2:].tolist()) == (("01", "2"), [[3, 1, 0], [4, 1, 0]])
    assert read_text(text, layout=train.layout, missing="impute").y[-3:].tolist() == ["2", "", "01"]
    with pytest.raises(InputError, match="line 126: the row has 2 cells"):
        read_text(text + "5,Bern\n")
    with pytest.raises(InputError, match="line 126: the row has 4 cells"):
        read_text(text + "5,Bern,2,more\n")


@pytest.mark.parametrize("labels", [["01", "1"], ["TRUE", "false"], ["NA", "1.10", "1.1"]])
def test_a_long_table_keeps_the_spelling_of_its_labels(read_text, labels):
    data = read_text(labelled(labels, 300), missing="drop")
    assert set(data.classes) == set(labels) - {"NA"}


@pytest.mark.parametrize(
    "X",
    [
        [[0, 1], [0.1, 1.105], [0.2, 1.221]],
        np.arange(60).reshape(10, 6).tolist(),
        [*[[1, 1]] * 3, *[[0, 1]] * 9, [3, 0]],
    ],
)
def test_plain_numbers_are_no_header_and_no_total(read_text, X):
    text = "".join(",".join(map(str, row)) + "\n" for row in X)
    assert read_text(text, task="one_class").X.tolist() == X
