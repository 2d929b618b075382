"""--describe reads a table of descriptors as it is published."""

from pathlib import Path

import numpy as np
import pytest

from botui import Choice, Real
from botui.core.errors import BotuiError
from botui.tables.descriptors import with_descriptors

ANGLES = {f"L{i}": 100 + (i * 37) % 100 for i in range(40)}
CLEAN = "name,angle,charge\n" + "".join(f"{name},{angle},{angle % 7 / 4}\n" for name, angle in ANGLES.items())
TRIED = "ligand,yield\n" + "".join(f"{n},{90 - abs(ANGLES[n] - 163)}\n" for n in list(ANGLES)[:12])
LINES = CLEAN.splitlines()
PUBLISHED = {
    "text and constants": "".join(f"{line},{'SMILES,n' if not i else f'CC{i},1'}\n" for i, line in enumerate(LINES)),
    "an index": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(LINES)),
    "a numbered entry": "".join(f"{i or 'entry'},{line}\n" for i, line in enumerate(LINES)),
    "no name for the options": CLEAN.removeprefix("name"),
    "the options last": "".join("{2},{0}\n".format(*line.partition(",")) for line in LINES),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a class first": "".join(f"{'xy'[i % 2]},{line}\n" for i, line in enumerate(LINES)),
    "a mean and a footnote": CLEAN + "Mean,150,0.7\nangles after Tolman,,\n",
    "tabs": CLEAN.replace(",", "\t"),
}


def read(tmp_path, text, choice=None):
    (tmp_path / "d.csv").write_text(text)
    return with_descriptors({"ligand": choice} if choice else {}, {"ligand": str(tmp_path / "d.csv")})["ligand"]


@pytest.mark.parametrize("form", PUBLISHED)
def test_published_forms_mean_the_same(tmp_path, form):
    choice = read(tmp_path, PUBLISHED[form])
    assert choice == read(tmp_path, CLEAN) and choice.options == tuple(ANGLES)
    assert choice.descriptors.matrix.tolist() == [[angle, angle % 7 / 4] for angle in ANGLES.values()]


def test_thousands_of_columns_with_gaps(tmp_path):
    rows = [["id", *(f"d{i}" for i in range(3000))], *([name, *[str(n)] * 2999, "n/a"] for n, name in enumerate("ABC"))]
    assert read(tmp_path, "\n".join(map(",".join, rows))).descriptors.matrix.shape == (3, 2999)


def test_listed_options_find_their_rows_in_any_letter_case_or_as_numbers(tmp_path):
    choice = read(tmp_path, CLEAN, Choice(["l3", "L5"]))
    assert choice.options == ("l3", "L5") and {"l3", "L5", "L7"} <= set(choice.descriptors.options)
    numbered = read(tmp_path, "ligand,angle\n1,145\n2,170\n3,182\n", Choice([1, 3]))
    assert not numbered.ordered and np.array_equal(numbered.descriptors.matrix[:, 0], [145, 170, 182])


@pytest.mark.parametrize(
    ("text", "choice", "cause"),
    [
        (CLEAN, Choice(["L1", "XPhos"]), "no row for the ligand 'XPhos'"),
        (CLEAN + "L1,5,5\n", None, "'L1' has several rows"),
        ("name,class\nA,x\nB,y\n", None, "No descriptor is a number"),
        (CLEAN, Real(0, 1), "is a range"),
        ("name,a\n" + "".join(f"L{i},{i % 9}\n" for i in range(2001)), None, "2,001 rows and the limit"),
    ],
    ids=range(5),
)
def test_what_cannot_describe_is_named(tmp_path, text, choice, cause):
    with pytest.raises(BotuiError, match=cause):
        read(tmp_path, text, choice)


def test_suggest_picks_untried_options_and_remembers_the_file(suggest, call, monkeypatch):
    Path("d.csv").write_text(CLEAN)
    rows, said = suggest(TRIED, "--maximize", "yield", "--describe", "Ligand=d.csv", "-n", 3)
    assert "described by 2 numbers" in said and {row["ligand"] for row in rows} <= set(list(ANGLES)[12:])
    assert "no row for the ligand 'XPhos'" in suggest(TRIED + "XPhos,5\n")[1]
    Path("t.csv").write_text(TRIED)
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert rows[0]["ligand"] in call("suggest", "../t.csv", "-n", 1).stdout
    assert "described" not in call("suggest", "../t.csv", "--describe", "ligand=").stderr


def test_options_keep_the_spelling_of_the_record(suggest):
    Path("d.csv").write_text(CLEAN.lower())
    _, said = suggest(TRIED, "--maximize", "yield", "--describe", "ligand=d.csv")
    assert "one of L0, L1, " in said and "L11, l12" in said


def test_a_missing_header_and_a_moved_file_are_named(suggest):
    Path("d.csv").write_text(CLEAN.partition("\n")[2])
    assert "add a header" in suggest(TRIED, "--maximize", "yield", "--describe", "ligand=d.csv")[1]
    Path("d.csv").write_text(CLEAN)
    suggest(None, "--maximize", "yield", "--describe", "ligand=d.csv")
    Path("d.csv").unlink()
    assert "d.csv, which describes ligand, is gone" in suggest(None)[1]
    assert "12 results" in suggest(None, "--describe", "ligand=")[1]
