import gzip
from pathlib import Path

import numpy as np
import pytest

from svmqp._data.reader import read
from svmqp._exceptions import InputError

FILES = Path(__file__).parent / "libsvm"
TABLE = [[2, 1, 0], [3, 0, 1], [0, 4, 2], [1, 5, 3]]
TEXT = (FILES / "train.svm").read_text()


@pytest.mark.parametrize("name", ["train", "comments", "zero_based_train", "bom_crlf"])
def test_sample_files_give_the_table(name):
    data = read(FILES / f"{name}.svm")
    assert (data.X.format, data.X.dtype) == ("csr", np.float64)
    assert data.X.toarray().tolist() == TABLE
    assert data.labels.tolist() == ["-1", "-1", "+1", "+1"]
    assert data.summary().endswith("4 rows, 3 features, label: first field, 2 classes (-1, +1)")
    assert data.notices == ()


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TEXT.encode(), mtime=0),
        TEXT.replace("\n", "\r"),
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "   "),
        TEXT.replace("-1 ", "-1 qid:7 "),
        "# données\n\n" + TEXT.rstrip(),
    ],
)
def test_resaved_files_give_the_table(read_text, content):
    assert read_text(content).X.toarray().tolist() == TABLE


@pytest.mark.parametrize(
    ("train", "test", "X"),
    [
        ("zero_based_train", "zero_based_test", [[0, 6, 1], [0, 5, 0]]),
        ("train", "test_fewer_features", [[4, 0, 0], [0, 6, 0]]),
    ],
)
def test_base_and_width_come_from_training(train, test, X):
    layout = read(FILES / f"{train}.svm").layout
    assert read(FILES / f"{test}.svm", layout=layout).X.toarray().tolist() == X


def test_row_without_features():
    assert read(FILES / "label_only_row.svm").X.toarray().tolist() == [[0, 0], [0, 3]]


def test_wider_file_keeps_its_columns(read_text):
    data = read_text("1.0 1:1 5:2\n", layout=read_text(TEXT).layout)
    assert data.X.toarray().tolist() == [[1, 0, 0, 0, 2]]
    assert data.feature_names == ("1", "2", "3", "4", "5")
    assert data.labels.tolist() == ["+1"]
    assert "has 5 features and the training file had 3" in data.notices[0]


def test_labels_or_features_may_be_absent_at_prediction(read_text):
    layout = read_text(TEXT).layout
    data = read_text("2:7\n", layout=layout)
    assert (data.X.toarray().tolist(), data.y) == ([[0, 7, 0]], None)
    assert read_text("1\n", layout=layout).X.toarray().tolist() == [[0, 0, 0]]


def test_equal_numbers_are_one_class_sorted_by_value(read_text):
    data = read_text("10 1:1\n1 1:2\n+1 1:3\n1.0 1:4\n2 1:5\n")
    assert data.classes == ("1", "2", "10")
    assert data.labels.tolist() == ["10", "1", "1", "1", "2"]


@pytest.mark.parametrize(("name", "line"), [("unsorted", 1), ("huge_index", 2)])
def test_bad_sample_files_name_the_line(name, line):
    with pytest.raises(InputError, match=f"{name}.svm, line {line}:"):
        read(FILES / f"{name}.svm")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 1:0,5", "decimal points"),
        ("1 1:2 3", "not a LIBSVM row"),
        ("1 1:nan", "NaN or infinite"),
        ("1 20000000:1", "limit of 10,000,000"),
        ("1:2 2:3", "no label"),
        ("1,2 1:3", "not one label"),
        ("l 1:3", "only word"),
    ],
)
def test_bad_row_is_named(read_text, row, message):
    with pytest.raises(InputError, match=f"line 7.*{message}"):
        read_text(f"# note\n\n{TEXT}{row}\n1 1:1\n")


def test_index_zero_is_refused_after_training_from_one(read_text):
    with pytest.raises(InputError, match="line 2: index 0"):
        read_text("1 1:1\n1 0:1\n", layout=read_text(TEXT).layout)


def test_regression_targets_are_refused(read_text):
    with pytest.raises(InputError, match="continuous"):
        read_text("".join(f"{i / 7} 1:{i}\n" for i in range(30)))


@pytest.mark.parametrize("text", ["My data\n\n" + TEXT, "Data\n" + TEXT, f"```\n{TEXT}```\n"])
def test_a_title_is_never_a_row(read_text, text):
    for layout in (None, read_text(TEXT).layout):
        with pytest.raises(InputError, match=r"line 1.*put # first"):
            read_text(text, layout=layout)


def test_a_class_of_words_may_have_a_row_without_features(read_text):
    data = read_text("spam 1:2\nham 2:1\nham\n")
    assert data.y.tolist() == ["spam", "ham", "ham"]
    assert read_text("spam\nham 1:1\n", layout=data.layout).y.tolist() == ["spam", "ham"]


@pytest.mark.parametrize("separator", ",;")
def test_pairs_saved_by_a_spreadsheet_are_not_taken_for_categories(read_text, separator):
    text = "+1 1:1 3:1\n-1 2:1 4:1\n+1 1:1 4:1\n".replace(" ", separator)
    with pytest.raises(InputError, match="line 1: this looks like LIBSVM text"):
        read_text(text)
    assert read_text(text, label=1).feature_names[0] == "column 2=1:1"
