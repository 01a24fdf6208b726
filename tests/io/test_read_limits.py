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
        ("MAX_LINE_LENGTH", 7),
        ("MAX_COLUMNS", 2),
        ("MAX_CATEGORIES", 4),
        ("MAX_CLASSES", 2),
    ],
)
def test_input_past_a_limit_is_refused(read_text, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"the limit\b"):
        read_text(gzip.compress(TEXT.encode()))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("unit", "needed"),
    [("bytes", len(TEXT.encode())), ("lines", 21), ("cells", 63), ("one-hot cells", 120)],
)
def test_the_free_memory_sets_the_limit_on_size(read_text, room_for, pack, unit, needed):
    room_for(needed, unit)
    assert read_text(pack(TEXT.encode())).X.shape == (20, 6)
    room_for(needed - 1, unit)
    with pytest.raises(InputError, match=f"limit of {needed - 1} {unit}, .* of free memory"):
        read_text(pack(TEXT.encode()))


def test_in_python_a_message_names_the_argument_and_no_flag(tmp_path):
    (tmp_path / "data").write_text("x,y\n1,a\n?,b\n")
    with pytest.raises(InputError, match="use missing='drop' or missing='impute'"):
        read(tmp_path / "data")
