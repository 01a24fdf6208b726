"""Tables as spreadsheets, pandas, Dask and Spark save them give what the clean table gives."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from svmqp._data.layout import Layout
from svmqp._data.reader import read
from svmqp._exceptions import InputError

FRAME = pd.DataFrame(
    {"site": np.repeat(["N", "S", "W"], 8), "x": np.arange(24) / 4, "y": list("ab") * 12}
)
X = np.column_stack([np.repeat(np.eye(3), 8, axis=0), FRAME.x]).tolist()


def column(cells, separator=","):
    rows = [f'"{cell}"{separator}{"ab"[i % 2]}\n' for i, cell in enumerate(cells)]
    return f"x{separator}y\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["$1,200.50", "-$3.00", "$-4", "($5.25)"], ",", [1200.5, -3, -4, -5.25]),
        (["$1,200", "$950", "$12,000"], ",", [1200, 950, 12000]),
        (["1.200,50 €", "-3,00\u00a0€"], ";", [1200.5, -3]),
        (["12.5%", "7 %", "-0.5%"], ",", [12.5, 7, -0.5]),
        (["₹ 40", "₹ 55"], "\t", [40, 55]),
    ],
)
def test_a_sign_on_every_number_is_removed(read_text, cells, separator, numbers):
    data = read_text(column(cells, separator))
    assert data.X.ravel().tolist() == numbers
    assert "without their" in data.notices[0]
    assert read_text(column(cells, separator), label="x", task="regression").y.tolist() == numbers


def test_a_later_file_keeps_to_the_unit_of_training(read_text):
    dollars = Layout.from_json(read_text(column(["$5", "$7"])).layout.to_json())
    assert read_text(column(["$1,200", "$3"]), layout=dollars).X.ravel().tolist() == [1200, 3]
    assert read_text(column(["6"]), layout=dollars).notices == ()
    with pytest.raises(InputError, match=r"is in €, and in training it was in \$"):
        read_text(column(["€6"]), layout=dollars)
    percent = read_text(column(["5%", "7%"])).layout
    assert "multiply them by 100" in read_text(column(["6"]), layout=percent).notices[0]
    with pytest.raises(InputError, match="seems to hold shares"):
        read_text(column(["0.06"]), layout=percent)
    with pytest.raises(InputError, match="training had shares"):
        read_text(column(["6%"]), layout=read_text(column(["0.05", "0.07"])).layout)


@pytest.mark.parametrize("marker", [".", "-", "None", "na", "#VALUE!", "—"])
@pytest.mark.parametrize("sign", ["", "$"])
def test_a_marker_is_offered_and_then_remembered(read_text, marker, sign):
    text = column([f"{sign}1", marker, f"{sign}2", f"{sign}9"])
    with pytest.raises(InputError, match=r"line 3, column 'x'.*--missing-as"):
        read_text(text, missing="impute")
    with pytest.raises(InputError, match=f"line 3, column 'x': '{marker}' marks a missing"):
        read_text(text, missing_as=marker)
    data = read_text(text, missing="impute", missing_as=[marker])
    assert data.X.ravel().tolist() == [1, 2, 2, 9]
    layout = Layout.from_json(data.layout.to_json())
    assert read_text(column([marker, "5"]), layout=layout, missing="drop").X.tolist() == [[5]]


@pytest.mark.parametrize("marker", [-999, "-999", "-999.0"])
def test_a_numeric_marker_counts_however_it_is_written(read_text, marker):
    for cells in (["1.5", "-999", "-999.00", "2.5"], ["1,000.5", "-999", "-999.00", "2.5"]):
        data = read_text(column(cells), missing="drop", missing_as=marker)
        assert data.kept.tolist() == [True, False, False, True]


def test_markers_that_cannot_apply_are_refused(read_text):
    with pytest.raises(InputError, match="texts or numbers"):
        read_text(column("12"), missing_as=[None])
    with pytest.raises(InputError, match="Omit --missing-as"):
        read_text("+1 1:2\n-1 1:3\n", missing_as=".")


def test_NA_is_a_code_only_among_codes(read_text):
    text = "region,x,y\nEU,1,a\nNA,2,b\nAS,3,a\nEU,4,b\n"
    data = read_text(text)
    assert data.feature_names == ("region=AS", "region=EU", "region=NA", "x")
    assert "--missing-as NA" in data.notices[0]
    assert read_text("region,x\nNA,1\n", layout=data.layout).X.tolist() == [[0, 0, 1, 1]]
    assert len(read_text(text, missing="drop", missing_as="NA").X) == 3
    for other in (text.replace("EU", "Europe"), text.replace("4", "NA")):
        with pytest.raises(InputError, match="line 3, column 'region': 'NA' marks a missing"):
            read_text(other)
        assert "'NA' in column 'region'" in read_text(other, missing="impute").notices[-1]


def test_a_repeated_name(read_text):
    text = "x,x.1,x,y\n1,2,3,a\n4,5,6,b\n"
    data = read_text(text)
    assert (data.feature_names, data.X.tolist()) == (("x", "x.1", "x.2"), [[1, 2, 3], [4, 5, 6]])
    assert read_text("x,x,x.1\n1,3,2\n", layout=data.layout).X.tolist() == [[1, 2, 3]]
    assert read_text(text, drop=3).X.tolist() == [[1, 2], [4, 5]]
    with pytest.raises(InputError, match=r"several columns are named 'x'.*position"):
        read_text(text, drop="x")
    with pytest.raises(InputError, match="training had one such column"):
        read_text("x,x\n1,2\n", layout=read_text(column("12")).layout)


def test_merged_cells_hold_their_value_and_a_merged_title_stays_a_title(read_text):
    content = io.BytesIO()
    FRAME.set_index(["site", "x"]).to_excel(content, startrow=3, startcol=1)
    book = openpyxl.load_workbook(content)
    book.active["B2"] = "Survey of May"
    book.active.merge_cells("B2:D2")
    book.active.merge_cells("H90:K99")
    book.save(content := io.BytesIO())
    data = read_text(content.getvalue())
    assert (data.X.tolist(), data.y.tolist()) == (X, FRAME.y.tolist())


def test_an_opendocument_sheet_is_read(read_text):
    def cell(value):
        if isinstance(value, str):
            kind, inside = 'office:value-type="string"', f"<text:p>{value}</text:p>"
        else:
            kind, inside = f'office:value-type="float" office:value="{value}"', ""
        return f"<table:table-cell {kind}>{inside}</table:table-cell>"

    rows = [["x", "y"], [1.5, "no"], [2.5, "yes"]]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="one">{body}</table:table>')
    data = read_text(content.getvalue())
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2.5]], ["no", "yes"])


@pytest.mark.parametrize("codes", [["08001", "03000", "NA"], [8001, 3000, 7]])
def test_declared_categories_are_one_hot_encoded(read_text, codes):
    frame = FRAME.assign(site=pd.Categorical(np.repeat(codes, 8)))
    names = read_text(frame.to_parquet()).feature_names
    assert sorted(names) == sorted([*(f"site={code}" for code in codes), "x"])


def save_parts(folder, frame=FRAME):
    folder.mkdir(exist_ok=True)
    (folder / "_SUCCESS").touch()
    (folder / ".part.0.parquet.crc").write_bytes(b"crc")
    for part in range(12):
        rows = frame[2 * part : 2 * part + 2].copy()
        rows.index = pd.Index([5, 3], name="__null_dask_index__")
        rows.to_parquet(folder / f"part.{part}.parquet")
    return folder


def test_a_folder_of_parts_keeps_the_order_of_its_rows(tmp_path):
    data = read(save_parts(tmp_path))
    assert (data.X.tolist(), data.y.tolist(), data.notices) == (X, FRAME.y.tolist(), ())


@pytest.mark.parametrize("key", ["site", "y"])
def test_a_partitioned_folder_keeps_its_label(tmp_path, key):
    FRAME.to_parquet(tmp_path, partition_cols=[key], index=False)
    data = read(tmp_path)
    order = data.X[:, -1].argsort()
    assert (data.X[order].tolist(), data.y[order].tolist()) == (X, FRAME.y.tolist())


def test_partitions_without_the_notes_of_pandas_come_first(tmp_path):
    for site, rows in FRAME.groupby("site"):
        (tmp_path / f"site={site}").mkdir()
        rows.drop(columns="site").to_parquet(tmp_path / f"site={site}" / "part.parquet")
    data = read(tmp_path)
    assert data.X.tolist() == X
    assert "'site', placed first" in data.notices[0]


def test_a_folder_that_is_not_one_table_is_refused(tmp_path, room_for):
    with pytest.raises(InputError, match="holds no Parquet parts"):
        read(tmp_path)
    save_parts(tmp_path)
    room_for(50, "cells")
    with pytest.raises(InputError, match="limit of 50 cells"):
        read(tmp_path)
    room_for(5000, "cells")
    FRAME[["x"]].to_parquet(tmp_path / "other.parquet")
    with pytest.raises(InputError, match="have different columns"):
        read(tmp_path)
    (tmp_path / "notes.txt").write_text("These are the parts.")
    with pytest.raises(InputError, match="files that are not Parquet"):
        read(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read(tmp_path)
