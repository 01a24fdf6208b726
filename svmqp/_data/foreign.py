"""Binary formats that people keep data in, and that svmqp does not read."""

from svmqp._data.source import Source

#: How each starts, what it is called, and how its own program writes a table.
_FORMATS: dict[bytes | tuple[bytes, ...], tuple[str, str]] = {
    b"MATLAB ": ("a MATLAB file", "writematrix([X y], 'data.csv')"),
    b"\x93NUMPY": ("a NumPy array", "numpy.savetxt('data.csv', array, delimiter=',')"),
    b"\x89HDF": ("an HDF5 file", "pandas' to_csv"),
    b"ARROW1": ("a Feather file", "pandas.read_feather(path).to_csv('data.csv')"),
    b"SQLite format 3": ("an SQLite database", "sqlite3 -csv -header"),
    b"<stata_dta>": ("a Stata file", "export delimited"),
    (b"$FL2", b"$FL3"): ("an SPSS file", "SAVE TRANSLATE /TYPE=CSV"),
    b"\0" * 12 + b"\xc2\xea\x81\x60": ("a SAS file", "PROC EXPORT"),
    (b"RDX2\n", b"RDX3\n", b"X\n\0\0\0"): ("one of R's files", "write.csv"),
    (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"): ("a pickle", "pandas' to_csv"),
}


def refuse_foreign(source: Source) -> None:
    for start, (name, writer) in _FORMATS.items():
        # A table's title may start with the same word, and has no NUL.
        if source.data.startswith(start) and b"\0" in source.data[:1024]:
            raise source.error(f"this is {name}, which is not read. Save it as CSV, by {writer}.")
