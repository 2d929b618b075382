"""Home, which lists New, the folder's studies, sweeps and tables, the course and the lessons.

`screen` has the keys, and `watcher` the thread that looks at the folder. frames/home.py draws the rows. None of them
imports numpy or the engine, which are loaded on threads once the first picture is up.
"""

from botui.ui.screens.home.screen import HomeScreen

__all__ = ["HomeScreen"]
