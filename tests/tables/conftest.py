import csv
from pathlib import Path

import pytest

from botui.request.tables import interpret_by_flags
from botui.tables.campaign import build_campaign

FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"


@pytest.fixture
def interpretation(tmp_path):
    """A function that interprets a table, given as text, bytes or a path. By default it maximises `yield`."""

    def run(content, **said):
        path = tmp_path / "t.csv"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            path = content
        return interpret_by_flags(str(path), **{"maximize": ["yield"]} | said)

    return run


@pytest.fixture
def understand(interpretation):
    """A function that builds the campaign of a table, given as text, bytes or a path."""
    return lambda content, count=1, **said: build_campaign(interpretation(content, **said), 0, count)


@pytest.fixture
def suggest(call, tmp_path):
    """A function that runs `botui suggest t.csv`, and returns the suggested rows and standard error.

    The table is a fixture's name, a text, or None for the last one.
    """

    def run(table, *args):
        if table:
            text = table if "\n" in table else (FIXTURES / f"{table}.csv").read_text("utf-8")
            (tmp_path / "t.csv").write_text(text, "utf-8")
        done = call("suggest", "t.csv", *args)
        assert done.returncode == (0 if done.stdout else 2)
        return list(csv.DictReader(done.stdout.splitlines())), done.stderr

    return run
