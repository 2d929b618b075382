import pytest

from botui.cli.tables import _survey
from botui.tables.campaign import campaign


@pytest.fixture
def understand(tmp_path):
    """The campaign of a table with this content, which may also be bytes or a file that exists."""

    def run(content, **said):
        path = tmp_path / "t.csv"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            path = content
        return campaign(_survey(str(path), **{"maximize": ["yield"]} | said), 0)

    return run
