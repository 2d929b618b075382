"""A file as people save it means what the clean one does, or gets a message that names the cause."""

import codecs
import re

import pytest

from botui.core.errors import BotuiError
from tests.tables.samples import BODY, CLEAN, HEADER, ROWS, meaning, ods, trials_of, xlsx

GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("2500", "2.500"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "one decimal comma": CLEAN.replace("12.5", '"12,5"'),
    "per cent": CLEAN.replace(",45\n", ",45%\n"),
    "units in cells": CLEAN.replace(",60,", ",60 °C,"),
    "minus sign": CLEAN.replace("-10", "−10"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "cp1252": GERMAN.encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "yield\nScreen 4, by Ana\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "units row": f"{HEADER}\n,°C,mol%,rpm,%\n{BODY}",
    "second header": f"{HEADER}\nTYPE,DATA,DATA,DATA,DATA\n{BODY}",
    "second header with a recurring word": f"{HEADER}\nTHF,in,in,in,out\n{BODY}",
    "repeated header": CLEAN.replace("None", HEADER + "\nNone"),
    "empty rows and columns": "".join(f",{line.replace(',', ',,', 1)},\n,,,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("THF", '"THF"\xa0', 1),
    "statistics": CLEAN + "Sum,,,,152.55\nMean,,1.28,,38.1\n",
    "statistics beside numbers": CLEAN + ",SD,,,20.7\n,max,,2500,61.8\n",
    "statistics under options": CLEAN + "Average,56.25,1.28,1612.5,38.14\nSD,47,0.86,691,20.7\nMax,100,2.5,2500,61.8\n",
    "statistics by longer names": CLEAN + "Average yield,,,,38.1\nStd Dev,,,,20.7\nMedian,67.5,,,39.125\n",
    "a statistic in another language": CLEAN + "Keskiarvo,56.25,1.28125,1612.5,38.1375\n",
    "a mean that missed a row": CLEAN + "Average,41.666667,1.375,1550,30.253333\n",
    "a label beside its value": CLEAN + ",,,Average,38.1\n",
    "a sum without a label": CLEAN + ",225,5.125,6450,152.55\n",
    "a mean of text": CLEAN + "#DIV/0!,56.25,1.28125,1612.5,38.1375\n",
    "a total that rows were added under": CLEAN.replace("THF,100", ",125,4.125,4650,90.75\nTHF,100"),
    "a footnote with commas": CLEAN + "* all under argon, 2 h, by NMR\n",
    "details that name the result": "Project:,Suzuki,Objective:,yield,Operator:,Ana\n" + CLEAN,
    "total and footnote": CLEAN + "Total,225,5.125,6450,152.55\nAll under argon\n",
}


def test_the_clean_file_gives_its_rows_as_trials(understand):
    trials = trials_of(understand(CLEAN))
    assert [[*trial.params.values(), trial.value] for trial in trials] == ROWS[1:]


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_mean_the_same(understand, form):
    assert meaning(understand(SAVED[form])) == meaning(understand(CLEAN))


def test_workbooks_mean_the_same(understand, tmp_path):
    offset = [[], [None, "Screen 4"], *([None, *row] for row in ROWS)]
    for path in xlsx(tmp_path / "t.xlsx", notes=[["read me"]], data=offset), ods(tmp_path / "t.ods", ROWS):
        assert meaning(understand(path)) == meaning(understand(CLEAN))


def test_chemical_formulas_in_utf8_are_not_garbled(understand):
    space = understand("T °C,µ,yield\nα,Cs₂CO₃,1\nβ,K₃PO₄,2\n").store.state.space
    assert space["µ"].options == ("Cs₂CO₃", "K₃PO₄")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("2.5,2500", "12..5,2500"), "row 4, column 'loading': '12..5' is not a number"),
        (CLEAN + "THF,20,12..5,900,\n", "row 6, column 'loading': '12..5' is not a number"),
        (CLEAN.replace("12.5", "12.5 (crude)"), "row 2, column 'yield': '12.5 (crude)'"),
        ("a,b,yield\nTHF,KOH,trace\nDMF,NaOH,4\nDMA,LiOH,5\n", "row 2, column 'yield': 'trace'"),
        ("s,t,yield\nTHF,rt,NR\nDMF,40,4\nDMA,60,5\n", "row 2, column 'yield': 'NR'"),
        ("t,h,yield\nrt,overnight,\n40,2,4\n60,3,5\n", "row 2, column 't': 'rt'"),
        ("x,yield\n3,85%\n7,0.4\n5,62%\n", "row 3, column 'yield': '0.4' could be a fraction"),
        (CLEAN.replace("12.5", "12,5"), "row 2: there are more cells"),
        (CLEAN.replace("Éther", '"Éther'), "row 3: a cell runs on"),
        (CLEAN.replace(",60,", ",,"), "row 3, column 'T (°C)': the cell is empty"),
        (CLEAN.replace("speed", "loading"), "columns C and D are both called 'loading'"),
        (CLEAN.replace("speed", "Loading"), "columns C and D are both called 'loading'"),
        (CLEAN.replace("speed", "yield"), "columns D and E are both called 'yield'"),
        (CLEAN.replace("yield", "Yield (%)"), "did you mean 'Yield (%)'?"),
        (CLEAN.replace("yield", "yeild"), "did you mean 'yeild'?"),
        ("x;yield\n950;1\n1.200;2\n", "row 3, column 'x': '1.200' could be 1.2 or 1200"),
        ("t,yield\n30 min,1\n2 h,2\n", "different units"),
        ("steel,yield\n304,1\n304L,2\n316L,3\n", "row 3, column 'steel': '304L' could be an option or a number"),
        ("time,yield\n0:30,1\n1:15,2\n2:00,3\n", "row 2, column 'time': '0:30' is a time as a clock shows it"),
        ("t,yield\n0:30:00,1\n1:15:00,2\n", "row 2, column 't': '0:30:00' is a time as a clock shows it"),
        ("x,yield,notes,date\n1,5,,\n3,7.5,2.1,explores\n", "row 3: 7.5 under 'yield' may be botui's own prediction"),
        (CLEAN + "THF,80,,900,failed\n", "'loading' (empty in row 6, like the result)"),
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0 and so on", "old xls"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\x81\x8d\xff\x00" * 9, "not text"),
    ],
)
def test_what_is_ambiguous_is_named(understand, content, cause):
    with pytest.raises(BotuiError, match=re.escape(cause)):
        understand(content)
