import bz2
import datetime
import gzip
import io
import lzma
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from svmqp._data.reader import read
from svmqp._exceptions import InputError

TEXT = b"x,city,y\n1.234,Bern,a\n20,Genf,b\n-0.5,Bern,b\n"
ROWS = [["x", "city", "y"], [1.234, "Bern", "a"], [20, "Genf", "b"], [-0.5, "Bern", "b"]]
X, Y = [[1.234, 1, 0], [20, 0, 1], [-0.5, 1, 0]], ["a", "b", "b"]


def zipped(content, *others):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/data.csv", content)
        for name in ("folder/", "__MACOSX/folder/._data.csv", *others):
            archive.writestr(name, "")
    return packed.getvalue()


def workbook(hidden=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(content)
    return content.getvalue()


def parquet(frame):
    pytest.importorskip("pyarrow")
    return frame.to_parquet()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_packed_files_are_read(read_text, pack):
    for content in (TEXT, workbook(data=ROWS)):
        data = read_text(pack(content))
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert read_text(pack(b"+1 2:3\n-1 1:4\n")).X.toarray().tolist() == [[0, 3], [4, 0]]


@pytest.mark.parametrize("pack", PACKERS)
def test_packed_files_that_are_cut_or_too_large(read_text, room_for, pack):
    packed = pack(TEXT * 1000)
    with pytest.raises(InputError, match="cut short"):
        read_text(packed[:-20])
    room_for(2 * len(packed), "bytes")
    with pytest.raises(InputError, match=r"limit of [\d,]+ bytes"):
        read_text(packed)


def test_the_name_does_not_decide_the_format(tmp_path):
    (tmp_path / "plain.gz").write_bytes(TEXT)
    assert read(tmp_path / "plain.gz").X.tolist() == X


def test_a_zip_of_several_files_names_them(read_text):
    with pytest.raises(InputError, match=r"2 files \(folder/data.csv, test.csv\)"):
        read_text(zipped(TEXT, "test.csv"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT))))
    data = read("-")
    assert (data.path, data.X.tolist()) == ("standard input", X)


def test_an_undecodable_byte_far_down_is_placed(read_text):
    with pytest.raises(InputError, match="line 90001: this is not utf-8"):
        read_text(b"1.5,a\n" * 90_000 + b"2,\xe9\n" + b"1.5,a\n" * 9000)


def test_sheets_are_chosen(read_text):
    other = [["u", "y"], [1, "a"], [2, "b"]]
    content = workbook(hidden=["old"], old=other, notes=[["Read me"]], Data=ROWS, more=other)
    data = read_text(content)
    assert data.X.tolist() == X
    assert "read sheet 'Data'. For 'notes', 'more', use --sheet" in data.notices[0]
    for sheet in ("MORE", 4, "-1", "old"):
        assert read_text(content, sheet=sheet).X.tolist() == [[1], [2]]
    with pytest.raises(InputError, match=r"no sheet 'x'.*--sheet one of 'old'"):
        read_text(content, sheet="x")
    with pytest.raises(InputError, match="only a workbook has sheets"):
        read_text(TEXT, sheet=1)


def test_a_bad_cell_is_named_by_its_row_in_the_sheet(read_text):
    rows = [[], ["Survey\nof May"], [], *ROWS, ["many", "Bern", "a"]]
    with pytest.raises(InputError, match="line 8, column 'x': 'many'"):
        read_text(workbook(data=[[None, *row] for row in rows]))


def test_a_number_in_a_workbook_is_never_taken_for_thousands(read_text):
    with pytest.raises(InputError, match="column 'x'"):
        read_text(workbook(data=[["x", "y"], [1.234, "a"], ["1,5", "b"], ["2,5", "b"]]))


def test_parquet(read_text):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[7, 3, 5])
    data = read_text(parquet(frame.astype({"city": "category"})))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    assert read_text(parquet(frame.set_index("y")), label="y").y.tolist() == Y
    holed = frame.assign(x=pd.array([1, None, 3], "Int64"), y=[0, 1, 1])
    data = read_text(parquet(holed), missing="impute")
    assert (data.X[:, 0].tolist(), data.classes) == ([1, 2, 3], ("0", "1"))
    with pytest.raises(InputError, match="column 'x' holds lists"):
        read_text(parquet(frame.assign(x=[[1], [2], [3]])))
    with pytest.raises(InputError, match="Parquet file is damaged"):
        read_text(parquet(frame)[:-9])


@pytest.mark.parametrize(
    ("module", "content", "extra"),
    [
        ("python_calamine", b"\xd0\xcf\x11\xe0", "excel"),
        ("pyarrow.parquet", b"PAR1\x15", "parquet"),
    ],
)
def test_a_missing_extra_is_named(read_text, monkeypatch, module, content, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'svmqp\[{extra}\]'"):
        read_text(content)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%F %T", None])
def test_dates_are_named_however_they_are_spelled(read_text, form):
    days = [datetime.date(2024, 1, day) for day in (13, 14, 15)]
    rows = [["day", "x", "y"], *([d.strftime(form) if form else d, 1, "a"] for d in days)]
    content = "".join(f"{day},{x},{y}\n" for day, x, y in rows) if form else workbook(data=rows)
    (notice,) = read_text(content).notices
    assert "column 'day' holds dates" in notice and "--drop" in notice


HEAD = "@relation r\n@attribute x numeric\n@attribute kind {kinds}\n@data\n"


@pytest.mark.parametrize(
    ("kinds", "rows", "y"),
    [
        ("{'p q',b}", "1,'p q'\n2,\"p q\"\n3,b", ["p q", "p q", "b"]),
        ("{a,b} % two", "1,a % it's so\n2,a%x\n3,b", ["a", "a", "b"]),
        ("{1.1,1.10,2}", "1,1.1\n2,1.10\n3,2", ["1.1", "1.10", "2"]),
        ("{NA,EU}", "1,NA\n2,EU\n3,EU", ["NA", "EU", "EU"]),
        ("{'K'}", "1,K\n2,'K'\n3,K", ["K", "K", "K"]),
        ("{a b}", "1 a\n2\tb\n3 ,a,", ["a", "b", "a"]),
        ("{a, % first\n  b}", "1,a\n2,b\n{0 3}", ["a", "b", "a"]),
        ("{New York, 5%}", "1,New York\n2, 5%\n3,5% % so", ["New York", "5%", "5%"]),
        ("{'a,%}',b}", "1,'a,%}'\n2,b\n3,b", ["a,%}", "b", "b"]),
    ],
)
def test_arff_is_split_as_weka_splits_it(read_text, kinds, rows, y):
    text = HEAD.format(kinds=kinds) + rows
    for each in (text, text.replace("kind {", "kind{"), text.replace(" kind ", " date ")):
        data = read_text(each)
        assert (data.X.tolist(), data.y.tolist()) == ([[1], [2], [3]], y)
        assert set(data.classes) == set(y)


def test_a_declared_NA_is_a_category_in_later_files_too(read_text):
    layout = read_text(HEAD.format(kinds="{NA,EU}") + "1,NA\n2,EU\n", label="x").layout
    assert read_text("kind\nNA\nEU\n", layout=layout).X.tolist() == [[0, 1], [1, 0]]


def test_arff_weights(read_text):
    text = HEAD.format(kinds="{a,b}") + "1,a,{5}\n?,b, {9}\n2,b\n{0 3, 1 b}, {0.5}\n"
    assert read_text(text, missing="drop").weights.tolist() == [5, 1, 0.5]
    with pytest.raises(InputError, match=r"line 5.*a weight must be 0 or more"):
        read_text(text.replace("{5}", "{-5}"), missing="drop")


def test_sparse_arff_stays_sparse(read_text):
    head = "@relation r\n@attribute u real\n@attribute v real\n@attribute k {no,yes}\n@data\n"
    data = read_text(head + "{1 2.5, 2 yes}\n{}\n{0 ?,1 1}\n4,0,yes\n", missing="impute")
    assert data.X.format == "csr"
    assert data.X.toarray().tolist() == [[0, 2.5], [0, 0], [0, 1], [4, 0]]
    assert data.y.tolist() == ["yes", "no", "no", "yes"]
    assert read_text(head + "{1 2}\n{1 7}\n{}", label="v").y.tolist() == ["2", "7", "0"]
    for row, message in [("{3 1}", "indices below 3"), ("{0 1,0 2}", "distinct"), ("{0 x}", "'x'")]:
        with pytest.raises(InputError, match=f"line 7.*{message}"):
            read_text(head + "{0 1}\n" + row)


def test_keel_names_its_inputs_and_its_output(read_text):
    data = read_text(
        "@relation t\n@attribute Kind {p, n}\n@attribute A real [-4.0, 4.0]\n"
        "@attribute B integer[0,9]\n@attribute C real\n@inputs A, B\n@outputs Kind\n@data\n"
        "p, 1.5, 2, 7\nn, <null>, 3, 7\nn, 2.5, 4, 7\n",
        missing="impute",
    )
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2], [2, 3], [2.5, 4]], ["p", "n", "n"])
