"""Spreadsheets in and out. A file passes through these modules in turn:

read, workbook         bytes to rows of text
cells, table, tidy     rows to named columns of numbers, options and results
outcomes               what became of each row, by all its results
computed               rows and columns that are worked out from the others
settings, roles        what the user has said, and which columns are inputs; `survey` joins them
conditional            the cells that count, where a column has a `when`
infer, shares, space   ranges, options, precision and mixtures
campaign, advice       the table as a study, and its next experiments
review, typos          its best rows, and how far to trust its models and results
exchange, write        `export` and `--from`; CSV out and `--append`
optuna                 Optuna's table, laid out as an export
"""

from botui.tables.exchange import export, read_source

__all__ = ["export", "read_source"]
