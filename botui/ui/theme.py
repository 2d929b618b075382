"""Themes: one TOML file each, ours in themes/ and the user's in their settings folder."""

import os
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rich.style import Style
from textual.color import Color, ColorParseError, Gradient
from textual.theme import Theme as TextualTheme

from botui.core.errors import BotuiError, nearest
from botui.ui.draw.layers import SHADES
from botui.ui.draw.text import Glyphs

_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parent / "themes"  # wheel, or checkout
LARGEST = 100_000
SHOWS_THROUGH = 0.35  # of the second colour in an ink such as "truth+primary"


@dataclass(frozen=True, eq=False)
class Palette:
    name: str
    dark: bool
    colours: dict[str, Color]

    def for_textual(self) -> TextualTheme:
        """The same colours for Textual's own widgets."""
        roles = {"primary": "primary", "secondary": "muted", "accent": "next", "warning": "best", "error": "failed"}
        roles |= {"foreground": "text", "background": "background", "surface": "surface", "panel": "surface"}
        colours = {role: self.colours[name].hex for role, name in roles.items()}
        return TextualTheme(f"botui-{self.name}", dark=self.dark, **colours)  # type: ignore[arg-type]


@dataclass
class Theme:
    """How rows of spans appear on this terminal, in the present theme."""

    palette: Palette
    glyphs: Glyphs

    def style(self, ink: str, paper: str, bold: bool) -> Style:
        return _style(self.palette, ink, paper, bold, self.glyphs.colour)


@lru_cache(maxsize=4096)
def _style(palette: Palette, ink: str, paper: str, bold: bool, colour: bool) -> Style:
    if not colour:  # among 16 colours or none, a subtle shade may come out the same as its paper
        ink = "muted" if ink in ("line", "faint") else ink
        paper = "background"
    return Style(color=_blend(palette, ink).rich_color, bgcolor=_blend(palette, paper).rich_color, bold=bold or None)


def _blend(palette: Palette, name: str) -> Color:
    top, _, under = name.partition("+")
    return palette.colours[top].blend(palette.colours[under or top], SHOWS_THROUGH)


def settings_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "botui"


def load() -> tuple[dict[str, Palette], list[str]]:
    """Every theme that can be read, and a complaint for each file that cannot."""
    ours = sorted(BUILT_IN.glob("*.toml"), key=lambda path: (path.stem != "dark", path.stem != "light", path.stem))
    palettes: dict[str, Palette] = {}
    complaints = []
    for path in [*ours, *sorted((settings_folder() / "themes").glob("*.toml"))]:
        try:
            palettes[path.stem] = _read(path, palettes)
        except (OSError, ValueError, RecursionError, ColorParseError) as error:
            complaints.append(f"The theme {path.name} was skipped: {error}")
    return palettes, complaints


def remembered() -> str:
    with suppress(OSError, ValueError):
        return (settings_folder() / "theme").read_text("utf-8-sig").strip()
    return "dark"


def remember(name: str) -> None:
    with suppress(OSError):  # a read-only home is no reason to refuse a theme
        settings_folder().mkdir(parents=True, exist_ok=True)
        (settings_folder() / "theme").write_text(name + "\n", "utf-8")


def _read(path: Path, known: dict[str, Palette]) -> Palette:
    """Colours that a file leaves out come from the built-in dark or light theme."""
    if path.stat().st_size > LARGEST:
        raise BotuiError(f"it is larger than {LARGEST:,} bytes.")
    settings = tomllib.loads(path.read_text("utf-8-sig"))
    dark = settings.pop("dark", True)
    heat = settings.pop("heat", None)
    if not isinstance(dark, bool):
        raise BotuiError("dark must be true or false.")
    base = known.get("dark" if dark else "light")
    colours = dict(base.colours) if base else {}
    for name, value in settings.items():
        if base and name not in colours:
            raise BotuiError(f"there is no colour called {name!r}; {nearest(name, colours)}")
        colours[name] = _colour(value)
    if heat is not None:
        if not isinstance(heat, list) or len(heat) < 2:
            raise BotuiError("heat must list two colours or more.")
        ramp = Gradient.from_colors(*map(_colour, heat))
        colours |= {f"heat{shade}": ramp.get_color(shade / (SHADES - 1)) for shade in range(SHADES)}
    return Palette(path.stem, dark, colours)


def _colour(value: object) -> Color:
    return Color(*Color.parse(str(value)).rgb)
