"""Not built yet."""

from botui.ui.screens.keyed import KeyedScreen

HomeScreen = KeyedScreen
