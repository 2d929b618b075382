"""Columns that follow from one another are one factor, and are filled in together."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

YIELD = "--maximize", "yield", "-n", 3
CAS = {"THF": "109-99-9", "DMF": "68-12-2", "toluene": "108-88-3"}
ANGLES = {"PPh3": "145", "PCy3": "170", "PtBu3": "182", "PMe3": "118"}
RNG = np.random.default_rng(0)
A, B = RNG.uniform(10, 90, 12).round(1), RNG.uniform(1, 5, 12).round(2)
SALTS, WEIGHTS = ["LiCl", "NaI", "KBr"] * 4, {"LiCl": 42.39, "NaI": 149.89, "KBr": 119.0}


def sheet(columns):
    results = np.random.default_rng(1).uniform(20, 80, len(next(iter(columns.values())))).round(1)
    rows = [[*columns, "yield"], *zip(*columns.values(), results, strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("flags", [[], ["--inputs", "solvent,CAS,temp"], ["-p", "solvent=THF,DMF"]])
def test_a_solvent_keeps_its_number(suggest, flags):
    rows, said = suggest("linked", *YIELD, "--append", "-o", "next.csv", *flags)
    assert "CAS (from solvent)" in said
    written = [list(csv.DictReader(Path(name).read_text().splitlines()))[-3:] for name in ("t.csv", "next.csv")]
    assert all(row["CAS"] == CAS[row["solvent"]] for row in [*rows, *written[0], *written[1]])


def test_a_gap_does_not_undo_a_link_and_a_slip_is_named(suggest):
    suggest("linked", *YIELD)
    text = Path("t.csv").read_text()
    assert all(row["CAS"] == CAS[row["solvent"]] for row in suggest(text.replace("68-12-2,60", ",60"))[0])
    rows, said = suggest(text.replace("DMF,68-12-2,60", "DMF,68-12-3,60"))
    assert not rows and "'CAS' is lookup(solvent) except in row 5" in said


@pytest.mark.parametrize("seed", range(20))
def test_a_screen_of_one_factor_at_a_time_has_no_links(understand, seed):
    rng, best, rows = np.random.default_rng(seed), [0] * 5, [[0] * 5]
    for factor in range(5):
        count = rng.integers(2, 6)
        rows += ([*best[:factor], option, *best[factor + 1 :]] for option in range(1, count))
        best[factor] = rng.integers(count)
    names = ["metal", "phosphine", "oxidant", "acid", "medium"]
    columns = {name: ["ABCDE"[each] for each in cells] for name, *cells in zip(names, *rows, strict=True)}
    assert list(understand(sheet(columns)).store.state.space) == names


def test_a_new_option_has_no_number_to_fill_in(suggest):
    rows, said = suggest("linked", *YIELD, "-p", "solvent=MeCN")
    assert {row["CAS"] for row in rows} == {""} and "No row gives the CAS of MeCN" in said


def test_numbers_that_follow_from_an_option_describe_it(suggest, understand):
    assert all(row["cone angle"] == ANGLES[row["ligand"]] for row in suggest("descriptors", *YIELD)[0])
    space = understand(Path("t.csv")).store.state.space
    described = space["ligand"].descriptors
    assert list(space) == ["ligand", "temp"]
    assert dict(zip(described.options, described.matrix[:, 0], strict=True)) == {k: int(v) for k, v in ANGLES.items()}
    assert "cone angle" in understand(Path("t.csv"), specs=["cone angle=100..200"]).store.state.space


@pytest.mark.parametrize("flags", [[], ["-p", "time (h)=1..3:step=0.25"], ["--where", "Time (h) <= 1.5"]])
def test_two_units_agree(suggest, flags):
    rows, _ = suggest("two-units", *YIELD, *flags)
    assert all(float(row["time (min)"]) / 60 == pytest.approx(float(row["time (h)"]), abs=0.001) for row in rows)
    assert max(float(row["time (h)"]) for row in rows) <= {"-p": 3, "--where": 1.5}.get(next(iter(flags), ""), 4)


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b: a + 273.15,
        lambda a, b: 1000 / a,
        lambda a, b: a / b,
        lambda a, b: np.log10(a),
        lambda a, b: a * b * b / 50,
        lambda a, b: a + 10 * b,
        lambda a, b: 100 * b / (a + b),
        lambda a, b: 160 - a - 14 * b,
    ],
)
def test_a_column_that_is_worked_out_is_worked_out_again(understand, law):
    campaign = understand(sheet({"resin": A, "talc": B, "other": law(A, B).round(3)}))
    assert list(campaign.store.state.space) == ["resin", "talc"]
    assert campaign.filled({"resin": 33.3, "talc": 2.5})["other"] == pytest.approx(law(33.3, 2.5), rel=0.002)


STOCK, DOSE = np.tile([20, 30, 45, 70], 3), np.repeat([0, 1, 2.5], 4)[[0, 5, 9, 4, 8, 1, 6, 10, 7, 11, 2, 5]]


@pytest.mark.parametrize(
    ("law", "places"),
    [
        (lambda a, b: a * b, 1),
        (lambda a, b: 50 * b / a, 2),
        (lambda a, b: 100 * b / (a + b), 1),
    ],
)
def test_rounded_cells_and_zeros_give_the_exact_law(understand, law, places):
    others = {name: np.random.default_rng(seed).permutation(A) for seed, name in enumerate(["wax", "gum", "oil"])}
    table = sheet(others | {"resin": STOCK, "talc": DOSE, "other": law(STOCK, DOSE).round(places)})
    campaign = understand(table, inputs=["wax,gum,oil,resin,talc,other"])
    for a, b in (5, 3), (200, 0):
        assert campaign.filled({"resin": a, "talc": b})["other"] == pytest.approx(law(a, b), abs=0.006)


def test_a_law_outlasts_the_finer_digits_that_botui_writes(suggest):
    cement, water = np.tile([300, 325, 350, 400], 3), np.repeat([150, 180, 195], 4)
    suggest(sheet({"cement": cement, "water": water, "w/c": (water / cement).round(2)}), *YIELD, "--append")
    rows, said = suggest(None, "--where", "w/c >= 0.45")
    assert "w/c (= water / cement)" in said and all(int(r["water"]) / int(r["cement"]) >= 0.45 for r in rows)


def test_one_cell_that_is_rounded_by_hand_does_not_bend_a_law(understand):
    water = (12 - B - STOCK / 16).round(4)
    water[2] = round(water[2], 1)
    campaign = understand(sheet({"salt": B, "primer": STOCK, "water": water}))
    assert campaign.filled({"salt": 3, "primer": 50})["water"] == 5.875


def test_a_trace_ingredient_counts_in_a_sum(understand):
    trace = np.tile([0.05, 0.1, 0.2], 4)
    table = sheet({"resin": A, "talc": B, "dye": trace, "cost": (2 * A + 30 * B + trace).round(2)})
    assert understand(table).filled({"resin": 50, "talc": 2, "dye": 0.2})["cost"] == 160.2


def test_a_few_levels_prove_a_proportion_but_no_curve(understand):
    conc, ratio = np.tile([0.1, 0.2, 0.25, 0.5], 3), np.repeat([2, 3, 5], 4)
    table = sheet({"conc": conc, "dioxane": 0.25 / conc, "FRR": ratio, "buffer": 12 * ratio // (ratio + 1)})
    campaign = understand(table, specs=["conc=0.05..1", "FRR=2,5,9"])
    assert campaign.filled({"conc": 1, "FRR": 5}) == {"conc": 1, "dioxane": 0.25, "FRR": 5, "buffer": 10}
    assert "buffer" not in campaign.filled({"conc": 1, "FRR": 9})


def test_a_top_up_follows_from_what_follows(understand):
    gold, citrate = np.tile([300, 400, 500], 4), np.repeat([200, 500, 800, 1200], 3)
    columns = {"gold": gold, "citrate": citrate, "water": 5000 - gold - citrate, "ratio": (citrate / gold).round(2)}
    whole = understand(sheet(columns), specs=["ratio=1..6"]).filled({"gold": 400, "ratio": 5})
    assert (whole["citrate"], whole["water"]) == (2000, 2600)


def test_a_range_on_a_follower_never_breaks_its_law(suggest):
    table = sheet({"resin": A, "talc": B, "sum": A + 10 * B})
    rows, _ = suggest(table, *YIELD, "-p", "sum=50..120")
    assert all(float(r["resin"]) + 10 * float(r["talc"]) == pytest.approx(float(r["sum"]), abs=0.02) for r in rows)


def test_an_option_does_not_follow_from_a_number_that_only_it_has(survey):
    found = survey(sheet({"solver": ["sgd", "adam"] * 6, "momentum": [0.8, "", 0.9, ""] * 3, "resin": A}))
    assert found.roles["solver"] == ("set", "")


def test_a_row_that_departs_from_a_law_may_be_the_best_experiment(suggest):
    metal = np.array([1, 2, 5, 1, 2.5, 5, 5, 2, 3, 4, 1])
    columns = {"Pd": metal, "PPh3": metal * np.where(np.arange(11) == 6, 4, 2), "temp": A[:11].round(-1)}
    rows, said = suggest(sheet(columns), *YIELD)
    assert not rows and "'PPh3' is 2 * Pd except in row 8" in said and "-p PPh3=2..20" in said
    assert "11 results" in suggest(None, *YIELD, "-p", "PPh3=2..20")[1]


@pytest.mark.parametrize(
    ("columns", "setting", "whole"),
    [
        ({"T (°C)": [20, 30, 40, 50], "T (K)": [293, 303, 313, 323]}, {"T (°C)": 25}, {"T (K)": 298}),
        ({"x1": [-1, 1, -1, 1, 0], "temp": [60, 80, 60, 80, 70], "time": [2, 2, 4, 4, 3]}, {"temp": 75}, {"x1": 0.5}),
        (
            {"buffer": list("AAAABBBB") * 2, "pH": [4, 4, 5, 5, 7, 7, 8, 8] * 2, "time": range(16)},
            {"pH": 7},
            {"buffer": "B"},
        ),
        (
            {"solvent": list("ABCABCABC"), "bp solvent": [66, 153, 82] * 3, "time": range(9)},
            {"solvent": "B"},
            {"bp solvent": 153},
        ),
    ],
)
def test_one_factor_in_two_columns(understand, columns, setting, whole):
    assert understand(sheet(columns)).filled(setting) == setting | whole


def test_a_mass_follows_from_its_amount_and_its_options_weight(understand):
    weights = np.array([WEIGHTS[salt] for salt in SALTS])
    campaign = understand(sheet({"salt": SALTS, "MW": weights, "mmol": B, "mg": (B * weights).round(1)}))
    whole = campaign.filled({"salt": "NaI", "mmol": 2})
    assert whole == {"salt": "NaI", "MW": 149.89, "mmol": 2, "mg": pytest.approx(299.8, abs=0.2)}


def test_what_is_left_of_a_total_is_never_negative(understand):
    other = np.minimum(B * 14, 95 - A).round(1)
    campaign = understand(sheet({"resin": A, "talc": other, "water": (200 - 2 * A - 2 * other).round(1)}))
    assert not campaign.store.state.definition.can_propose([{"resin": A.max(), "talc": other.max()}])[0]


def test_levels_that_go_together_stay_on_their_levels(understand):
    campaign = understand(sheet({"grade": [5, 15, 50, 90] * 3, "MW": [10, 41, 86, 87] * 3, "dose": B}), 99)
    assert campaign.store.state.space["grade"].options == (5, 15, 50, 90)
    assert campaign.filled({"grade": 50, "dose": 1})["MW"] == 86


@pytest.mark.parametrize(
    "columns",
    [
        {"temp": [40, 50, 60, 70, 80, 90], "time": [1, 2, 3, 4, 5, 6]},
        {"ligand": list("ABCDAAAA"), "temp": [60] * 6 + [80] * 2, "time": [2] * 4 + [4, 6] * 2},
    ],
)
def test_settings_that_go_together_by_luck_are_not_linked(understand, columns):
    assert list(understand(sheet(columns)).store.state.space) == list(columns)


def test_a_limit_may_name_what_follows_from_an_option(suggest):
    rows, said = suggest("descriptors", *YIELD, "--where", "cone angle < 175")
    assert "PtBu3" not in {row["ligand"] for row in rows} and "Best so far: yield 64" in said
    rows, _ = suggest(None, "--where", "", "--where", "temp <= cone angle / 2")
    assert all(int(row["temp"]) <= int(row["cone angle"]) / 2 for row in rows)


@pytest.mark.parametrize(
    "not_thf", ["CAS != '109-99-9'", "'109-99-9' != CAS", "CAS in ('68-12-2', '108-88-3')", 'not CAS == "109-99-9"']
)
def test_a_limit_may_join_a_text_that_follows_with_a_range(suggest, not_thf):
    rows, _ = suggest("linked", "--maximize", "yield", "-n", 60, "--where", f"{not_thf} or temp <= 50")
    assert 0 < max(int(row["temp"]) for row in rows if row["solvent"] == "THF") <= 50
    assert max(int(row["temp"]) for row in rows) > 50
    assert "'109-99-8' is no option of 'CAS'" in suggest(None, "--where", "CAS != '109-99-8'")[1]


@pytest.mark.parametrize(
    ("table", "limit", "message"),
    [
        ("two-units", "time (h) > 99", "No setting in the ranges obeys '`time (h)` > 99'"),
        ("linked", "CAS == '68-12-2' and temp > 999", "obeys \"CAS == '68-12-2' and temp > 999\""),
        ("linked", "CAS < 5", "In 'CAS < 5', 'CAS' has options"),
        ("descriptors", "cone < 5", "did you mean 'cone angle'?"),
    ],
)
def test_an_error_quotes_a_limit_on_a_follower_as_it_was_given(suggest, table, limit, message):
    assert message in suggest(table, *YIELD, "--where", limit)[1]


def test_predict_needs_no_follower_and_refuses_a_wrong_one(suggest, call):
    suggest("descriptors", *YIELD)
    alone, right, wrong = (
        call("predict", "t.csv", "ligand=PPh3", "temp=70", *more)
        for more in ([], ["cone angle=145"], ["cone angle=170"])
    )
    assert alone.stdout == right.stdout != "" and "makes it 145 here" in wrong.stderr


def test_a_table_of_descriptors_fills_in_what_follows_from_an_untried_option(suggest):
    Path("d.csv").write_text("name,cone angle\nPEt3,132.1\n" + "".join(f"{k},{v}\n" for k, v in ANGLES.items()))
    rows, _ = suggest("descriptors", *YIELD, "--describe", "ligand=d.csv", "--where", "120 < cone angle < 140")
    assert {(row["ligand"], row["cone angle"]) for row in rows} == {("PEt3", "132.1")}


def test_a_limit_may_name_a_descriptor_that_the_table_lacks(suggest):
    prices = {"PEt3": 9, "PPh3": 2, "PCy3": 40, "PtBu3": "", "PMe3": 30}
    Path("d.csv").write_text("name,price (EUR),P\n" + "".join(f"{k},{v},{len(k)}\n" for k, v in prices.items()))
    rows, _ = suggest("descriptors", *YIELD, "--describe", "ligand=d.csv", "--where", "price (EUR) < 10")
    assert rows and {row["ligand"] for row in rows} <= {"PEt3", "PPh3"}
    assert suggest(None, "-n", 3)[0] == rows


@pytest.mark.parametrize("nothing", ["-", "", "0", "n/a"])
@pytest.mark.parametrize("flags", [[], ["-p", "ligand=PPh3,XPhos"], ["-p", "ligand=none"]])
def test_no_ligand_has_no_loading(suggest, nothing, flags):
    ligands, loadings = ["none", "PPh3", "PPh3", "none", "XPhos", "XPhos"], [nothing, 5, 10, nothing, 5, 8]
    table = sheet({"ligand": ligands, "loading": loadings, "temp": [40, 60, 80, 80, 60, 70]})
    rows, said = suggest(table, "--maximize", "yield", "-n", 12, *flags)
    assert rows and "when ligand != 'none'" in said
    assert all(row["loading"] == "" if row["ligand"] == "none" else 5 <= int(row["loading"]) <= 10 for row in rows)


LOADINGS = (
    "ligand,loading,temp,yield\nnone,0,40,12\nPPh3,5,60,55\nPPh3,10,80,70\nnone,0,80,35\nXPhos,5,60,40\nXPhos,9,70,33\n"
)


@pytest.mark.parametrize(
    ("more", "flags"),
    [
        ("", ["-p", "loading=1..20"]),
        ("XPhos,,70,\n", ["--inputs", "ligand,loading,temp"]),
        ("PPh3,0,70,20\n", []),
        ("NA,,50,9\n", []),
        ("none,,67,5\n", []),
    ],
)
def test_no_ligand_has_no_loading_whatever_else_is_tried(suggest, more, flags):
    rows, _ = suggest(LOADINGS + more, "--maximize", "yield", "-n", 20, *flags)
    assert rows and all((row["loading"] == "") == (row["ligand"] in ("none", "NA")) for row in rows)


def test_a_range_from_zero_overrules_that(suggest):
    assert "when" not in suggest(LOADINGS, *YIELD, "-p", "loading=0..10")[1]


@pytest.mark.parametrize(
    "columns",
    [
        {
            "ligand": ["none", "A", "A", "none", "B"],
            "water": [50, 40, 60, 30, 20],
            "MeCN": [50, 50, 20, 70, 75],
            "add": [0, 10, 20, 0, 5],
        },
        {"ligand": ["none"] * 3 + ["A"] * 6, "add": [0] * 3 + [5] * 3 + [10] * 3, "temp": [40, 60, 80] * 3},
        {
            "ligand": ["none", "A", "A", "none", "B", "B", "A"],
            "add": [0, 5, 9, 0, 3, 8, 2],
            "umol": [0, 25, 45, 0, 15, 40, 10],
            "temp": A[:7],
        },
    ],
)
def test_an_amount_may_be_a_share_or_run_out_of_levels_or_have_a_follower(suggest, columns):
    rows, _ = suggest(sheet(columns), "--maximize", "yield", "-n", 30)
    assert rows and all((row["add"] == "") == (row["ligand"] == "none") for row in rows)


def test_a_top_up_is_filled_in_where_nothing_is_added(understand):
    additives, amounts = ["none", "A", "B"] * 4, B * np.tile([0, 1, 1], 4)
    columns = {"additive": additives, "amount": amounts, "stock": A, "water": (300 - 2 * A - 20 * amounts).round(1)}
    campaign = understand(sheet(columns), where=["water >= 150"])
    assert campaign.filled({"additive": "none", "stock": 40})["water"] == pytest.approx(220)
    settings = [{"additive": "none", "stock": stock} for stock in (70.0, 80.0)]
    assert campaign.store.state.definition.can_propose(settings).tolist() == [True, False]


@pytest.mark.parametrize(("name", "nones"), [("dropout", 1), ("temp", 2)])
def test_a_zero_by_luck_makes_no_amount(understand, name, nones):
    columns = {
        "additive": ["none"] * nones + list("ABABAB")[nones:],
        name: [0] * nones + [25, 60, 40, 30, 45, 7][nones:],
    }
    assert not understand(sheet(columns | {"time": B[:6]})).store.state.space[name].when


def test_rounded_rows_do_not_bend_a_change_of_units(understand):
    minutes = np.array([60, 120, 30, 90, 240, 180, 20, 10, 45])
    campaign = understand(sheet({"time (min)": minutes, "time (h)": (minutes / 60).round(1)}))
    assert campaign.filled({"time (min)": 75})["time (h)"] == 1.25


@pytest.mark.parametrize(("there", "back"), [(lambda c: c + 273.15, 323.15), (lambda c: 32 + 1.8 * c, 122)])
def test_a_change_of_unit_is_exact_in_both_directions_and_a_slip_is_a_question(understand, survey, there, back):
    celsius = np.tile([30, 45, 60, 80], 3)
    columns = {"T (°C)": celsius, "T (other)": there(celsius).round(2), "talc": B}
    whole = understand(sheet(columns), specs=["T (other)=100..400"]).filled({"T (other)": back, "talc": 1})
    assert whole["T (°C)"] == 50
    columns["T (other)"][3] += 10
    assert re.fullmatch(r"is [\d.]+ \+ .*T \(°C\) except in row 5", survey(sheet(columns)).questions["T (other)"])


def test_a_range_on_a_column_that_no_other_can_replace_is_a_question(suggest):
    table = sheet({"resin": A, "talc": B, "share": (B / (A + B)).round(4)})
    rows, said = suggest(table, *YIELD, "-p", "share=0.05..0.2")
    assert not rows and "limit it with --where" in said
    assert suggest(None, *YIELD, "-p", "share=0.05..0.2", "-p", "resin=10..90", "-p", "talc=1..5")[0]
