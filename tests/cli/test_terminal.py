"""Printing experiments as a table that fits the terminal."""

from botui.cli.terminal import print_experiments


def test_the_terminal_table_keeps_markup_and_fits(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    print_experiments([[f"[/b] input {i}" for i in range(9)], *[["[red]THF"] * 9] * 7])
    out = capsys.readouterr().out
    assert out.count("[red]THF") == 63 and "[/b] input 8" in out and max(map(len, out.splitlines())) <= 60
