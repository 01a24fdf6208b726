import pytest

from svmqp._data import limits, source
from svmqp._data.reader import read
from svmqp._text import settings_as_flags


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as a file named "data", and read it as the command does."""

    def save_and_read(content, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with settings_as_flags():
            return read(path, **options)

    return save_and_read


@pytest.fixture
def room_for(monkeypatch):
    """Pretend that the free memory can read only so many of one unit."""

    def limit(count, unit):
        monkeypatch.setattr(source, "free_memory", lambda: 2.0**40)
        monkeypatch.setitem(limits.PEAK_BYTES, unit, 2**40 // count)

    return limit
