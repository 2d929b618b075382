"""The help page, which opens over a screen: the keys and marks of the view on show, and then all the rest."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Markdown, Static

from botui.ui import terminal
from botui.ui.screens.dialogs import DIALOG_CSS

KEY_WIDTH = 6  # cells of the column of keys


class HelpPage(NamedTuple):
    """What a help page says. Its Markdown must hold no text of the user's."""

    title: str
    about: str  # Markdown on what the view shows, and what its marks mean
    main_keys: Sequence[Binding]  # the keys that matter most here
    other_keys: Sequence[Binding]
    background: str  # Markdown that ends the page


class HelpScreen(ModalScreen[None]):
    """Shows a help page in a box that scrolls."""

    CSS_PATH = DIALOG_CSS
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,f1,q", "dismiss")]

    def __init__(self, page: HelpPage) -> None:
        super().__init__()
        self.page = page

    def compose(self) -> ComposeResult:
        """Lay out the view's marks and keys, and under them the other keys. The background follows in a moment."""
        with VerticalScroll() as box:
            box.border_title = Content(f"Help · {self.page.title}")
            box.border_subtitle = terminal.spelled_out("↑↓ scroll · [@click=screen.dismiss]esc closes[/]")
            yield Markdown(terminal.spelled_out(self.page.about), open_links=False)
            yield self._key_table(self.page.main_keys)
            if self.page.other_keys:
                yield Static("Other keys", classes="heading")
                yield self._key_table(self.page.other_keys)

    def on_mount(self) -> None:
        """Add the background once the top of the page is on show, since a long text is slow to lay out."""
        background = Markdown(terminal.spelled_out(self.page.background), open_links=False)
        self.call_after_refresh(self.query_one(VerticalScroll).mount, background)

    def _key_table(self, bindings: Sequence[Binding]) -> Static:
        """A table of keys, each beside what it does."""
        table = Table.grid(padding=(0, 2))
        table.add_column(style=f"bold {self.app.current_theme.primary}", justify="right", min_width=KEY_WIDTH)
        table.add_column()
        for binding in bindings:
            table.add_row(Text(self.app.get_key_display(binding)), Text(terminal.spelled_out(binding.tooltip)))
        return Static(table)
