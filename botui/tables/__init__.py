"""Spreadsheets in and out. A file passes through these modules in turn:

read, workbook   bytes to rows of text            cells      what one cell's text means
table, tidy      rows to named columns of data    settings   what the user has said, kept beside the table
roles            which columns are inputs         infer      their ranges, options and precision
shares           which inputs add to a total      campaign   all of that as a study
exchange         `export` and `--from`            write      CSV out, and `--append`
"""

from botui.tables.exchange import export, history

__all__ = ["export", "history"]
