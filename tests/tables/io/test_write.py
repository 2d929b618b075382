"""`--append` and `-o` write what a spreadsheet reads as meant, and never over anything that matters."""

import codecs
import os
from pathlib import Path

import openpyxl
import pytest

from botui.core.errors import BotuiError
from botui.tables.io import write
from botui.tables.io.cells import clean, escape_formula
from botui.tables.io.read import read_grid
from botui.tables.io.write import OutputCell

TABLE = Path("t.csv")
HEADER = ["", "base", "loading", "T", "yield"]
DIGESTS = {}
ROWS = [
    [
        OutputCell(""),
        OutputCell("Et₂O"),
        OutputCell("7,1%", 7.1, "%"),
        OutputCell("60,5", 60.5),
        OutputCell("", None, "%"),
    ]
]
SUFFIXES = [".xlsx", ".csv", ".tsv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_bytes(b";base;loading;T;yield\r\n;KOH;5%;20;\r\n")


def dialect():
    return read_grid(str(TABLE), ["yield"]).dialect


def save(path, rows=ROWS, header=HEADER):
    file = Path(path).resolve()
    DIGESTS[file] = write.save_next_round(path, [str(TABLE)], header, rows, dialect(), DIGESTS.get(file))


def refused(path, cause):
    before = Path(path).read_bytes()
    with pytest.raises(BotuiError, match=cause):
        save(path)
    assert Path(path).read_bytes() == before


def test_an_ascii_file_is_marked_as_utf8_once_it_needs_to_be():
    before = TABLE.read_bytes()
    write.append_rows(str(TABLE), dialect(), [["", "THF"]])
    assert TABLE.read_bytes() == before + b";THF\r\n"
    for _ in range(2):
        write.append_rows(str(TABLE), dialect(), [["", "Et₂O"]])
    assert TABLE.read_bytes() == codecs.BOM_UTF8 + before + ";THF\r\n;Et₂O\r\n;Et₂O\r\n".encode()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_appending_to_other_encodings_changes_no_existing_byte(encoding):
    TABLE.write_bytes(before := "s,yield\n{},1\n".format("вода").encode(encoding))
    write.append_rows(str(TABLE), read_grid(str(TABLE), ["yield"], encoding=encoding).dialect, [["ТГФ", ""]])
    assert TABLE.read_bytes() == before + "ТГФ,\n".encode(encoding)


@pytest.mark.parametrize("lock", ["~${}", ".~lock.{}#"])
def test_a_file_that_a_spreadsheet_has_open_is_not_written(lock):
    save("next.xlsx")
    before = TABLE.read_bytes()
    for name in "t.csv", "next.xlsx":
        Path(lock.format(name)).touch()
    refused("next.xlsx", "Close it first")
    with pytest.raises(BotuiError, match="Close it first"):
        write.append_rows(str(TABLE), dialect(), [["", "THF"]])
    assert TABLE.read_bytes() == before


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_a_file_that_windows_has_locked_is_not_written():
    save("next.csv")
    with Path("next.csv").open("rb"), TABLE.open("rb"):
        refused("next.csv", "Close it first")
        with pytest.raises(BotuiError, match="Close it first"):
            write.append_rows(str(TABLE), dialect(), [["", "THF"]])
    assert sorted(path.name for path in Path().iterdir()) == ["next.csv", "t.csv"]


def test_text_files_get_the_tables_dialect():
    save("next.csv")
    save("next.TSV")
    expected = "\ufeff;base;loading;T;yield\r\n;Et₂O;7,1%;60,5;\r\n"
    assert Path("next.csv").read_bytes() == expected.encode()
    assert Path("next.TSV").read_bytes() == expected.replace(";", "\t").encode()


@pytest.mark.parametrize(("number", "expected"), [("1.5", b"x,yield\n1.5,\n"), ("1,5", b"x;yield\n1,5;\n")])
def test_a_csv_file_never_gets_tabs_as_its_separator(number, expected):
    TABLE.write_bytes(b"x\tyield\n1\t2\n")
    save("next.csv", [[OutputCell(number, 1.5), OutputCell("")]], ["x", "yield"])
    assert Path("next.csv").read_bytes() == expected


def test_a_workbook_has_numbers():
    save("next.xlsx")
    header, row = openpyxl.load_workbook("next.xlsx").active.rows
    assert [cell.value or "" for cell in header] == HEADER
    assert [cell.value for cell in row] == [None, "Et₂O", 0.071, 60.5, None]
    assert [cell.number_format for cell in row] == ["General", "@", "0.0%", "General", "0.0%"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_stays_text(suffix):
    texts = ["=cmd()", "{=1+1}", "@x", "-OMe", "1-2", "007", "https://example.org", 'a;"b"', "_x0041_", "<r>&</r>"]
    save("next" + suffix, [[OutputCell(""), OutputCell(escape_formula(text))] for text in texts], ["", "=A1", "yield"])
    read_back = [cells[1] for _, cells in read_grid("next" + suffix, ["yield"]).rows]
    assert list(map(clean, read_back)) == ["=A1", *texts]
    if suffix == ".xlsx":
        column = openpyxl.load_workbook("next.xlsx").active["B"]
        assert {(cell.data_type, cell.hyperlink) for cell in column} == {("s", None)} and read_back[1] == "=cmd()"
    else:
        assert not any(text.startswith(("=", "@", "-")) for text in read_back)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_untouched_batch_is_replaced(suffix):
    save("next" + suffix, ROWS * 3)
    save("next" + suffix)
    assert len(read_grid("next" + suffix, ["yield"]).rows) == 2


def test_the_table_is_never_replaced_though_it_has_no_results():
    Path("hard.csv").hardlink_to(TABLE)
    for path in "t.csv", str(TABLE.resolve()), "hard.csv":
        refused(path, "is the table itself")


@pytest.mark.skipif(os.name == "nt", reason="a symbolic link needs privileges")
def test_a_symbolic_link_stands_for_its_file():
    Path("link.csv").symlink_to(TABLE)
    refused("link.csv", "is the table itself")
    Path(".~lock.t.csv#").touch()
    with pytest.raises(BotuiError, match="Close it first"):
        write.append_rows("link.csv", dialect(), [["", "THF"]])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("next.ods", "ends in .xlsx, .csv or .tsv"),
        ("next", "ends in"),
        ("nowhere/next.csv", "no such folder"),
        ("folder.csv", "is not botui's"),
    ],
)
def test_names_that_cannot_be_written(path, cause):
    Path("folder.csv").mkdir()
    with pytest.raises(BotuiError, match=cause):
        write.check_output(path, [str(TABLE)], None)


def test_a_full_disk_leaves_the_earlier_batch(monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    save("next.xlsx", ROWS * 2)
    monkeypatch.setattr(os, "fsync", fail)
    refused("next.xlsx", "No space left")
    assert sorted(path.name for path in Path().iterdir()) == ["next.xlsx", "t.csv"]
