"""Columns that follow from others by a formula or a lookup are found, filled in and never varied."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from tests.tables.samples import A, B, random_sheet

YIELD = "--maximize", "yield", "-n", 3
CAS = {"THF": "109-99-9", "DMF": "68-12-2", "toluene": "108-88-3"}
ANGLES = {"PPh3": "145", "PCy3": "170", "PtBu3": "182", "PMe3": "118"}
SALTS, WEIGHTS = ["LiCl", "NaI", "KBr"] * 4, {"LiCl": 42.39, "NaI": 149.89, "KBr": 119.0}
STOCK, DOSE = np.tile([20, 30, 45, 70], 3), np.repeat([0, 1, 2.5], 4)[[0, 5, 9, 4, 8, 1, 6, 10, 7, 11, 2, 5]]


@pytest.mark.parametrize("flags", [[], ["--inputs", "solvent,CAS,temp"], ["-p", "solvent=THF,DMF"]])
def test_a_solvent_keeps_its_cas_number(suggest, flags):
    rows, said = suggest("linked", *YIELD, "--append", "-o", "next.csv", *flags)
    assert "CAS (from solvent)" in said
    written = [list(csv.DictReader(Path(name).read_text().splitlines()))[-3:] for name in ("t.csv", "next.csv")]
    assert all(row["CAS"] == CAS[row["solvent"]] for row in [*rows, *written[0], *written[1]])


def test_a_gap_does_not_undo_a_lookup_and_a_slip_is_named(suggest):
    suggest("linked", *YIELD)
    text = Path("t.csv").read_text()
    assert all(row["CAS"] == CAS[row["solvent"]] for row in suggest(text.replace("68-12-2,60", ",60"))[0])
    rows, said = suggest(text.replace("DMF,68-12-2,60", "DMF,68-12-3,60"))
    assert not rows and "'CAS' is lookup(solvent) except in row 5" in said


@pytest.mark.parametrize("seed", range(20))
def test_a_screen_of_one_factor_at_a_time_has_no_derived_columns(understand, seed):
    rng, best, rows = np.random.default_rng(seed), [0] * 5, [[0] * 5]
    for factor in range(5):
        count = rng.integers(2, 6)
        rows += ([*best[:factor], option, *best[factor + 1 :]] for option in range(1, count))
        best[factor] = rng.integers(count)
    names = ["metal", "phosphine", "oxidant", "acid", "medium"]
    columns = {name: ["ABCDE"[each] for each in cells] for name, *cells in zip(names, *rows, strict=True)}
    assert list(understand(random_sheet(columns)).store.state.space) == names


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
def test_one_time_in_two_units_agrees_in_every_suggestion(suggest, flags):
    rows, _ = suggest("two-units", *YIELD, *flags)
    assert all(float(row["time (min)"]) / 60 == pytest.approx(float(row["time (h)"]), abs=0.001) for row in rows)
    assert max(float(row["time (h)"]) for row in rows) <= {"-p": 3, "--where": 1.5}.get(next(iter(flags), ""), 4)


@pytest.mark.parametrize(
    "formula",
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
def test_a_columns_formula_is_found_and_used_to_fill_it_in(understand, formula):
    campaign = understand(random_sheet({"resin": A, "talc": B, "other": formula(A, B).round(3)}))
    assert list(campaign.store.state.space) == ["resin", "talc"]
    assert campaign.with_derived_columns({"resin": 33.3, "talc": 2.5})["other"] == pytest.approx(
        formula(33.3, 2.5), rel=0.002
    )


@pytest.mark.parametrize(
    ("formula", "places"),
    [
        (lambda a, b: a * b, 1),
        (lambda a, b: 50 * b / a, 2),
        (lambda a, b: 100 * b / (a + b), 1),
    ],
)
def test_rounded_cells_and_zeros_give_the_exact_formula(understand, formula, places):
    others = {name: np.random.default_rng(seed).permutation(A) for seed, name in enumerate(["wax", "gum", "oil"])}
    table = random_sheet(others | {"resin": STOCK, "talc": DOSE, "other": formula(STOCK, DOSE).round(places)})
    campaign = understand(table, inputs=["wax,gum,oil,resin,talc,other"])
    for a, b in (5, 3), (200, 0):
        assert campaign.with_derived_columns({"resin": a, "talc": b})["other"] == pytest.approx(
            formula(a, b), abs=0.006
        )


def test_a_formula_outlasts_the_finer_digits_that_botui_writes(suggest):
    cement, water = np.tile([300, 325, 350, 400], 3), np.repeat([150, 180, 195], 4)
    suggest(random_sheet({"cement": cement, "water": water, "w/c": (water / cement).round(2)}), *YIELD, "--append")
    rows, said = suggest(None, "--where", "w/c >= 0.45")
    assert "w/c (= water / cement)" in said and all(int(r["water"]) / int(r["cement"]) >= 0.45 for r in rows)


def test_one_cell_that_is_rounded_by_hand_does_not_bend_a_formula(understand):
    water = (12 - B - STOCK / 16).round(4)
    water[2] = round(water[2], 1)
    campaign = understand(random_sheet({"salt": B, "primer": STOCK, "water": water}))
    assert campaign.with_derived_columns({"salt": 3, "primer": 50})["water"] == 5.875


def test_a_trace_ingredient_counts_in_a_sum(understand):
    trace = np.tile([0.05, 0.1, 0.2], 4)
    table = random_sheet({"resin": A, "talc": B, "dye": trace, "cost": (2 * A + 30 * B + trace).round(2)})
    assert understand(table).with_derived_columns({"resin": 50, "talc": 2, "dye": 0.2})["cost"] == 160.2


def test_a_few_levels_prove_a_proportion_but_no_curve(understand):
    conc, ratio = np.tile([0.1, 0.2, 0.25, 0.5], 3), np.repeat([2, 3, 5], 4)
    table = random_sheet({"conc": conc, "dioxane": 0.25 / conc, "FRR": ratio, "buffer": 12 * ratio // (ratio + 1)})
    campaign = understand(table, specs=["conc=0.05..1", "FRR=2,5,9"])
    assert campaign.with_derived_columns({"conc": 1, "FRR": 5}) == {"conc": 1, "dioxane": 0.25, "FRR": 5, "buffer": 10}
    assert "buffer" not in campaign.with_derived_columns({"conc": 1, "FRR": 9})


def test_a_top_up_may_be_derived_from_a_derived_column(understand):
    gold, citrate = np.tile([300, 400, 500], 4), np.repeat([200, 500, 800, 1200], 3)
    columns = {"gold": gold, "citrate": citrate, "water": 5000 - gold - citrate, "ratio": (citrate / gold).round(2)}
    filled = understand(random_sheet(columns), specs=["ratio=1..6"]).with_derived_columns({"gold": 400, "ratio": 5})
    assert (filled["citrate"], filled["water"]) == (2000, 2600)


def test_a_range_on_a_derived_column_never_breaks_its_formula(suggest):
    table = random_sheet({"resin": A, "talc": B, "sum": A + 10 * B})
    rows, _ = suggest(table, *YIELD, "-p", "sum=50..120")
    assert all(float(r["resin"]) + 10 * float(r["talc"]) == pytest.approx(float(r["sum"]), abs=0.02) for r in rows)


def test_an_option_does_not_follow_from_a_number_that_only_it_has(interpretation):
    found = interpretation(
        random_sheet({"solver": ["sgd", "adam"] * 6, "momentum": [0.8, "", 0.9, ""] * 3, "resin": A})
    )
    assert found.roles["solver"] == ("set", "")


def test_a_row_that_departs_from_a_formula_may_be_the_best_experiment(suggest):
    metal = np.array([1, 2, 5, 1, 2.5, 5, 5, 2, 3, 4, 1])
    columns = {"Pd": metal, "PPh3": metal * np.where(np.arange(11) == 6, 4, 2), "temp": A[:11].round(-1)}
    rows, said = suggest(random_sheet(columns), *YIELD)
    assert not rows and "'PPh3' is 2 * Pd except in row 8" in said and "-p PPh3=2..20" in said
    assert "11 results" in suggest(None, *YIELD, "-p", "PPh3=2..20")[1]


@pytest.mark.parametrize(
    ("columns", "setting", "filled"),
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
def test_one_factor_in_two_columns_is_varied_in_one_and_filled_in_the_other(understand, columns, setting, filled):
    assert understand(random_sheet(columns)).with_derived_columns(setting) == setting | filled


def test_a_mass_follows_from_its_amount_and_its_options_weight(understand):
    weights = np.array([WEIGHTS[salt] for salt in SALTS])
    campaign = understand(random_sheet({"salt": SALTS, "MW": weights, "mmol": B, "mg": (B * weights).round(1)}))
    filled = campaign.with_derived_columns({"salt": "NaI", "mmol": 2})
    assert filled == {"salt": "NaI", "MW": 149.89, "mmol": 2, "mg": pytest.approx(299.8, abs=0.2)}


def test_what_is_left_of_a_total_is_never_negative(understand):
    other = np.minimum(B * 14, 95 - A).round(1)
    campaign = understand(random_sheet({"resin": A, "talc": other, "water": (200 - 2 * A - 2 * other).round(1)}))
    assert not campaign.store.state.definition.can_propose([{"resin": A.max(), "talc": other.max()}])[0]


def test_levels_that_go_together_stay_on_their_levels(understand):
    campaign = understand(random_sheet({"grade": [5, 15, 50, 90] * 3, "MW": [10, 41, 86, 87] * 3, "dose": B}), 99)
    assert campaign.store.state.space["grade"].options == (5, 15, 50, 90)
    assert campaign.with_derived_columns({"grade": 50, "dose": 1})["MW"] == 86


@pytest.mark.parametrize(
    "columns",
    [
        {"temp": [40, 50, 60, 70, 80, 90], "time": [1, 2, 3, 4, 5, 6]},
        {"ligand": list("ABCDAAAA"), "temp": [60] * 6 + [80] * 2, "time": [2] * 4 + [4, 6] * 2},
    ],
)
def test_settings_that_go_together_by_coincidence_are_all_varied(understand, columns):
    assert list(understand(random_sheet(columns)).store.state.space) == list(columns)


def test_a_top_up_is_filled_in_where_nothing_is_added(understand):
    additives, amounts = ["none", "A", "B"] * 4, B * np.tile([0, 1, 1], 4)
    columns = {"additive": additives, "amount": amounts, "stock": A, "water": (300 - 2 * A - 20 * amounts).round(1)}
    campaign = understand(random_sheet(columns), where=["water >= 150"])
    assert campaign.with_derived_columns({"additive": "none", "stock": 40})["water"] == pytest.approx(220)
    settings = [{"additive": "none", "stock": stock} for stock in (70.0, 80.0)]
    assert campaign.store.state.definition.can_propose(settings).tolist() == [True, False]


def test_rounded_rows_do_not_bend_a_change_of_units(understand):
    minutes = np.array([60, 120, 30, 90, 240, 180, 20, 10, 45])
    campaign = understand(random_sheet({"time (min)": minutes, "time (h)": (minutes / 60).round(1)}))
    assert campaign.with_derived_columns({"time (min)": 75})["time (h)"] == 1.25


@pytest.mark.parametrize(("there", "back"), [(lambda c: c + 273.15, 323.15), (lambda c: 32 + 1.8 * c, 122)])
def test_a_change_of_unit_is_exact_in_both_directions_and_a_slip_is_a_question(understand, interpretation, there, back):
    celsius = np.tile([30, 45, 60, 80], 3)
    columns = {"T (°C)": celsius, "T (other)": there(celsius).round(2), "talc": B}
    filled = understand(random_sheet(columns), specs=["T (other)=100..400"]).with_derived_columns(
        {"T (other)": back, "talc": 1}
    )
    assert filled["T (°C)"] == 50
    columns["T (other)"][3] += 10
    assert re.fullmatch(
        r"is [\d.]+ \+ .*T \(°C\) except in row 5", interpretation(random_sheet(columns)).questions["T (other)"]
    )


def test_a_range_on_a_column_that_no_other_can_replace_is_a_question(suggest):
    table = random_sheet({"resin": A, "talc": B, "share": (B / (A + B)).round(4)})
    rows, said = suggest(table, *YIELD, "-p", "share=0.05..0.2")
    assert not rows and "limit it with --where" in said
    assert suggest(None, *YIELD, "-p", "share=0.05..0.2", "-p", "resin=10..90", "-p", "talc=1..5")[0]
