"""Finding a metric's number and unit in a line, wherever that line is in the output."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botui.core.definition import Definition
from botui.core.goals import Objective
from botui.run.metrics.output import OutputReader, ReadingRules


def scan(stdout, stderr=b"", outcomes=("loss",), size=2**16):
    output = OutputReader(ReadingRules(Definition({}, tuple(Objective(name, "minimize") for name in outcomes), 0)))
    for data, stream in ((stdout, True), (stderr, False)):
        for block in [*(data[i : i + size] for i in range(0, len(data), size)), b""]:
            output.feed(block, stream)
    return output.told(0, 1.0)


def values(*streams, **choices):
    return scan(*streams, **choices).metrics


@pytest.mark.parametrize(
    ("output", "value"),
    [
        (b"loss: 0.31", 0.31),
        (b"loss=1\nloss = -2.5e-3\ndone\n", -0.0025),
        (b"loss=.5.\r\n", 0.5),
        (b"loss=0.3,5", 0.3),
        (b"loss: 2 val_loss: 3 val/loss=4 val-loss=5 val.loss=6 --loss=7 loss2=8", 2),
        (b"\x1b[1mloss\x1b[0m: \x1b[32m0.31\x1b[0m", 0.31),
        (b"10% loss=9\r100% loss=3\r", 3),
        (b"\xff\xfe\x00 loss: 4 \xe9", 4),
        (b'{"loss": 0.31, "val": {"loss": 9}}', 0.31),
        (b'{"metrics": {"loss": "0.5"}}', 0.5),
        (b"{'loss': np.float64(0.25)}", 0.25),
        (b"loss: tf.Tensor(0.25, shape=(), dtype=float32)", 0.25),
        (b"loss: tensor([[0.25]], grad_fn=<Mean>)", 0.25),
        (b"loss: 9\nloss: [0.25]", 0.25),
        ("loss: 9\nloss: −0.25".encode(), -0.25),
        (b"loss: 1,234,567 bytes", 1234567),
        (b"training...loss: 85%", 85),
        (b"loss: 0.25 in 5s", 0.25),
        (b"loss: 0.25 f1 0.9 top5 0.8", 0.25),
        (b"loss: 85% 100 steps", 85),
        (b"loss: 5 epoch 100", 5),
        (b"loss: 1_000", 1000),
        (b"loss = 1.5D-03", 0.0015),
        (b"loss: 0.25 100 steps", 0.25),
        (b"starting\n 42 \n\n", 42),
        (b"val_loss: 3\n42\n", None),
        (b"42\ndone\n", None),
        (b"loss: information", None),
        (b"", None),
    ],
)
def test_the_usual_ways_to_print_a_metric_are_read(output, value):
    assert values(output).get("loss") == value


def test_either_stream_names_it_but_only_standard_output_gives_a_bare_number():
    assert values(b"7\n", b"loss: 3\n") == {"loss": 3}
    assert values(b"7\n", b"speed: 3\n") == {"loss": 7, "speed": 3}
    assert values(b"", b"7\n") == {}


@pytest.mark.parametrize(
    "last",
    [
        b"loss: N/A",
        b"  loss: [1, 2]",
        b"loss: ******",
        b"loss: nan",
        b"loss=-inf",
        b'{"loss": null}',
        b'{"loss": NaN}',
    ],
)
def test_a_last_value_that_is_no_number_hides_earlier_ones(last):
    assert "loss" not in values(b"loss: 1\n" + last)


@pytest.mark.parametrize(
    "value",
    [
        "0,31",
        "1:23",
        "1.2.3",
        "2m3",
        "1min 5s",
        "1 234",
        "1.234,56",
        "3.1 x 10^-3",
        "55/100",
        "55 / 100",
        "0.5 -> 0.3",
        "0.5, 0.3",
        "0.5 0.4 0.3",
        "1.#INF",
        "0x1F",
    ],
)
def test_the_start_of_a_value_is_not_taken_for_it(value):
    assert scan(f"loss: {value}".encode()).unread["loss"] == value


@pytest.mark.parametrize("filler", [0, 9_000_000])
def test_a_dotted_name_is_a_path_into_a_json_line(filler):
    output = b"x" * filler + b'\n{"val": {"loss": 0.3}, "train": {"loss": 0.1}}\n'
    assert values(output, outcomes=["val.loss"])["val.loss"] == 0.3


def test_a_name_may_have_spaces_and_brackets():
    found = scan(b"p99 (tail): 12.5ms", outcomes=["p99 (tail)"])
    assert (found.metrics, found.units) == ({"p99 (tail)": 12.5}, {"p99 (tail)": "ms"})


@pytest.mark.parametrize(
    ("value", "unit"),
    [
        ("1.5h", "h"),
        ("50m", "m"),
        ("2 seconds", "s"),
        ("1 sec", "s"),
        ("3 minutes", "min"),
        ("4 microseconds", "µs"),
        ("4us", "µs"),
        ("3 m=4", ""),
        ("3 steps", "steps"),
        ("2 Gbit/s", "Gbit/s"),
        ("965 Mbit/s on average", "Mbit/s"),
        ("85%", "%"),
        ("85 %", "%"),
        ("120 req/sec, ok", "req/s"),
        ("120/s", "/s"),
        ("21.5 °C", "°C"),
        ("3 kWh", "kWh"),
        ("3 km val_loss: 2", "km"),
        ("5 million in all", "million"),
        ("7 bytes written", "bytes"),
        ("1.5x", "x"),
        ("0.3 improved", ""),
        ("0.3 at epoch 4", ""),
        ("0.3 Saved", ""),
        ("0.3 acc 0.9", ""),
        ("0.3 val acc: 0.9", ""),
        ("0.3 val/acc=0.9", ""),
        ("0.3 F1: 0.9", ""),
        ("0.3 runs/best.pt", ""),
        ("0.3 ± 0.1", ""),
    ],
)
def test_units_are_noticed(value, unit):
    assert scan(f"loss: {value}".encode()).units["loss"] == unit


@given(st.integers(1, 40))
def test_blocks_may_end_anywhere(size):
    output = "é val_loss: 99\n\x1b[1mloss\x1b[0m: 0.125 acc=0.75\n".encode()
    assert values(output, size=size) == {"val_loss": 99, "loss": 0.125, "acc": 0.75}


@pytest.mark.parametrize("filler", [b"x", b"1", b"step=1 and so on\n"])
def test_a_metric_is_found_in_the_middle_of_a_flood(filler):
    flood = filler * (9_000_000 // len(filler))
    assert values(flood + b" loss: 0.5 " + flood[:3_000_000])["loss"] == 0.5


@pytest.mark.parametrize("filler", [0, 9_000_000])
def test_every_outcome_is_found_under_any_name_also_after_a_flood(filler):
    lines = b'loss: 1\nval loss: 2\np99 (tail): 3ms\n{"size": 4, "gpu": {"peak": 5}, "last": {"size": 9, "peak": 9}}\n'
    expected = {"loss": 1, "val loss": 2, "p99 (tail)": 3, "size": 4, "gpu.peak": 5}
    found = values(b"x" * filler + b"\n" + lines + b"y" * (filler // 9), outcomes=list(expected))
    assert {name: found[name] for name in expected} == expected
