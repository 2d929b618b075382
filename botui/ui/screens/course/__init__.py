"""Not built yet."""

from botui.ui.screens.keyed import KeyedScreen

course_screen = KeyedScreen
