"""From what a user asks for, in flags, in a sweep's file or in a form, to a study that is ready.

The command line and the screen both go through this package, so that the two check and change a study alike. Nothing
here prints: a function that has something to say takes a `Remarks` function, or returns its sentences.

- `options` declares the options, which are also the keys of a sweep, and reads those of a definition into a `Change`.
- `files` tells a study, a sweep and a table apart, `sweep` reads a sweep, and `sweep_writer` writes a new one.
- `changes` has the steps that fit a change to a study. `run` uses them for a command, and `study` for results by hand.
- `edit` changes a study from the texts of a form, and `sweep_edit` saves that change in its sweep.
- `tables` opens a table.
- `listing` finds a folder's studies, sweeps and tables, and `summaries` reads the goal and progress of each.

`options`, `files` and `tables` import little until they are called, so that `--help` is instant.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

Remarks: TypeAlias = Callable[[Iterable[str]], object]  # shows some sentences to the user
