"""New: the form that starts a study of a command, of a table, or of results that are typed in.

`screen` has the keys, and `form` the widgets. The fields and their checks are in one module for each kind of study,
`command`, `table` and `by_hand`, with what those share in `draft`. They check with the same code as the command line.
`shell` splits a typed command, `run_once` is the dialog that tries it, and `columns` reviews the columns of a table.
`related` has the fields for related studies, and `like` fills in the form from an earlier study.
"""

from botui.ui.screens.new.screen import NewScreen

__all__ = ["NewScreen"]
