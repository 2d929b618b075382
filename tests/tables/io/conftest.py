import pytest

from botui.tables.io.read import read_grid


@pytest.fixture
def grid(tmp_path):
    """A function that reads a file with this text or these bytes as rows."""

    def run(content, names=("yield",), **options):
        (path := tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_grid(str(path), names, **options)

    return run
