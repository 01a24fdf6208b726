import gzip

import pytest

from svmqp._data import limits
from svmqp._data.reader import read
from svmqp._exceptions import InputError

TEXT = "x,city,y\n" + "".join(f"{i},é{i % 5}z,{i % 3}\n" for i in range(20))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(read_text, encoding):
    with pytest.raises(InputError, match=r"line \d.*--encoding"):
        read_text(TEXT.encode(encoding))
    assert read_text(TEXT.encode(encoding), encoding=encoding).feature_names[1] == "city=é0z"


def test_unreadable_files(read_text, tmp_path):
    for path, cause in ((tmp_path, "this folder"), (tmp_path / "absent.csv", "cannot be read")):
        with pytest.raises(InputError, match=cause):
            read(path)
    with pytest.raises(InputError, match="cut short"):
        read_text(gzip.compress(TEXT.encode())[:-12])
    with pytest.raises(InputError, match="not a known encoding"):
        read_text(TEXT, encoding="klingon")
    with pytest.raises(InputError, match="--missing must be"):
        read_text(TEXT, missing="mean")


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("MAX_BYTES", 100),
        ("MAX_LINES", 20),
        ("MAX_LINE_LENGTH", 7),
        ("MAX_COLUMNS", 2),
        ("MAX_CELLS", 60),
        ("MAX_CATEGORIES", 4),
        ("MAX_ENCODED_CELLS", 119),
        ("MAX_CLASSES", 2),
    ],
)
def test_input_past_a_limit_is_refused(read_text, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"the limit\b"):
        read_text(gzip.compress(TEXT.encode()))
