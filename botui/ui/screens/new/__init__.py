"""Not built yet."""

from botui.ui.screens.keyed import KeyedScreen
from botui.ui.theme import Theme


class NewScreen(KeyedScreen):
    """The form that starts a study. With `table`, it opens on that table."""

    def __init__(self, theme: Theme, table: str | None = None) -> None:
        super().__init__(theme)
