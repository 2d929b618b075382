from textual.widgets import OptionList

from botui.ui.picker import Picker

NAMES = ["[/b] T [°C]", *(f"x{i}" for i in range(49))]


async def test_unticking_and_ticking():
    app = Picker(NAMES, {"[red]run": "a row number"})
    async with app.run_test(size=(80, 24)) as pilot:
        assert str(app.query_one(OptionList).get_option_at_index(0).prompt) == "[x] " + NAMES[0]
        assert app.query_one("#keys").region.bottom <= 24
        await pilot.press("space", "end", "space", "enter")
    assert app.return_value == [*NAMES[1:], "[red]run"]


async def test_nothing_ticked_is_not_accepted_and_ctrl_c_cancels():
    app = Picker(["x"], {})
    async with app.run_test() as pilot:
        await pilot.press("space", "enter")
        assert app.is_running
        await pilot.press("ctrl+c")
        assert app._exit
    assert app.return_value is None
