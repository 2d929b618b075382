"""Colour themes: the built-in ones are legible, and the user's are read or reported."""

import pytest
from rich.color import ColorSystem

from botui.ui import theme
from tests.ui.driving import using


def add_theme(name, content):
    folder = theme.settings_folder() / "themes"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def contrast(a, b):
    """As WCAG 2 defines it."""

    def luminance(rgb):
        linear = [c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in rgb]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))


@pytest.mark.parametrize("system", [ColorSystem.TRUECOLOR, ColorSystem.EIGHT_BIT])
@pytest.mark.parametrize("name", ["dark", "light", "colour-blind", "high-contrast"])
def test_built_in_themes_are_legible(name, system):
    rgb = {
        role: c.rich_color.downgrade(system).get_truecolor()
        for role, c in theme.load_palettes()[0][name].colours.items()
    }
    for ink in ("text", "muted"):
        assert min(contrast(rgb[ink], rgb[paper]) for paper in ("background", "surface")) >= 4.5, ink
    for ink in ("primary", "sample", "best", "truth", "next", "failed"):
        assert min(contrast(rgb[ink], rgb[paper]) for paper in ("background", "band")) >= 3, ink
    for shade in ("band", "area", "line"):
        assert contrast(rgb[shade], rgb["background"]) >= 1.1, shade


async def test_the_choice_is_remembered():
    async with using() as user:
        await user.press("c")
    async with using() as user:
        assert user.app.main.theme.palette.name == "light"


def test_a_users_theme_needs_only_what_it_changes():
    add_theme("mine.toml", b'\xef\xbb\xbfdark = false\r\nprimary = "red"\r\n')
    palettes, warnings = theme.load_palettes()
    assert not warnings
    assert palettes["mine"].colours["primary"].rgb == (255, 0, 0)
    assert palettes["mine"].colours["band"] == palettes["light"].colours["band"]


@pytest.mark.parametrize(
    "content",
    [
        b"primary = ",
        b'primary = "nope"',
        b'primry = "red"',
        b"\xff\xfe",
        b"heat = 3",
        b"dark = 1",
        b"[band]",
        b"a = " + b"[" * 5000,
    ],
)
def test_a_bad_theme_is_named_and_skipped(content):
    add_theme("bad.toml", content)
    palettes, (warning,) = theme.load_palettes()
    assert "bad" not in palettes and len(palettes) == 4
    assert "bad.toml" in warning


async def test_the_screen_names_a_bad_theme():
    add_theme("[b]ad.toml", b"=")
    async with using() as user:
        await user.sees("[b]ad.toml was skipped")
