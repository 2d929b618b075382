"""Spreadsheets in and out. There is one way through, with a package for each stage:

    files → columns → roles → definition → trials

What the user says of a table is its `settings`, which `memory` keeps. A `campaign` is a table that has gone all the
way; it says what was `understood`, and gives `advice`. A table of --from has its definition already, from its study.
"""

from botui.tables.exchange import export, read_source

__all__ = ["export", "read_source"]
