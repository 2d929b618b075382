"""Parameters and values as people type them."""

import pytest

from botui import Choice, Integer, Real
from botui.core.errors import BotuiError
from botui.core.space.spec import parse_parameter, parse_params, parse_result, parse_space, write_parameter


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("0..0.8", Real(0, 0.8)),
        ("1..8", Real(1, 8)),
        (" -1.5 .. -.5", Real(-1.5, -0.5)),
        ("1e-5..1e-1:log", Real(1e-5, 0.1, log=True)),
        ("16..1e3:log:int", Integer(16, 1000, log=True)),
        ("0..64:int:step=16", Integer(0, 64, step=16)),
        ("30..110:step=5", Real(30, 110, step=5)),
        ('--fast,""', Choice(["--fast", ""])),
        ("adam, sgd", Choice(["adam", "sgd"])),
        ('THF,"1,4-dioxane"', Choice(["THF", "1,4-dioxane"])),
        ("../a,../b,None,1", Choice(["../a", "../b", "None", "1"])),
        ("064,1e3,0.10", Choice([64, 1000.0, 0.1], ("064", "1e3", "0.10"))),
    ],
)
def test_specs_read_and_write_back(text, parameter):
    assert parse_space([f"x={text}"]) == {"x": parameter}
    assert parse_parameter(write_parameter(parameter)) == parameter


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("x", "NAME=LOW..HIGH"),
        ("x=2..1", "x: The range 2..1 is reversed"),
        ("x=1..1", "empty"),
        ("x=0..1:log", "log scale"),
        ("x=0..1.5:int", "whole number"),
        ("x=0..1:lg", "':lg'"),
        ("x=0..1:step=0", "step"),
        ("x=0..1e999", "finite"),
        ("x=0,5..1,5", "decimal points"),
        ("x=0..", "range"),
        ("x=0-1", "two points"),
        ("x=30-110 °C", "two points"),
        ("x=0...5", "two points"),
        ("x=30°C..110°C", "no units"),
        ("x=1,2,4:int", "for ranges"),
        ("x=a,b,a", "'a' is repeated"),
        ("x=a,,b", "empty option"),
        ('x=a,"b', "quote"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, cause):
    with pytest.raises(BotuiError, match=cause):
        parse_space([spec])


def test_values_reach_a_command_as_typed():
    space = parse_space(["a=064,1e3", "b=30..110:step=5", "c=1,x"])
    params = parse_params(space, {"a": "1000", "b": "35", "c": "1"})
    assert params == {"a": 1000.0, "b": 35.0, "c": "1"}
    assert [space[name].format_value(value) for name, value in params.items()] == ["1e3", "35", "1"]


def test_typed_results():
    assert [parse_result(text) for text in ("-1e-3", " 85% ", "7,5", "Failed", "nan")] == [-0.001, 85, 7.5, None, None]
    with pytest.raises(BotuiError, match="'1,234'"):
        parse_result("1,234")


@pytest.mark.parametrize("text", ["[128,32],[64]", "interval(0.0001,0.1)", "a,{b:1,c:2}", "[[1,2],[3]]", "(0,5],(5,9]"])
def test_a_comma_inside_brackets_never_parts_options(text):
    with pytest.raises(BotuiError, match="brackets"):
        parse_space([f"x={text}"])


def test_options_with_brackets_are_whole_and_read_back():
    for options in ("[128,32]", "[64]"), ("Pd(OAc)2", "Ni(cod)2"), ("a(", "b)"):
        assert parse_space([f"x={write_parameter(Choice(options))}"])["x"].options == options
