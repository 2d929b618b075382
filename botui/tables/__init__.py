"""Spreadsheets with one experiment a row: from a file to the next experiments, and into and out of a study.

`botui suggest` takes a table through these steps, each in the module that is named.

1. `settings` loads what the user said in earlier rounds, from the file beside the table.
2. `io` reads the file as rows of text, and `columns` makes a `Table` of them. Several are `joined` into one.
3. `interpretation` lays this call's options over the saved settings, and applies the rules in `infer`. They drop
   the rows that are no experiments, say whether each column is set, measured or a label, and find the `derived`
   columns, which a formula or a lookup gives. The result is an `Interpretation`, in which whatever the rules
   cannot settle is a question for the user. `first_round` gives a table without rows the ranges of a related one.
4. `campaign` makes a `Campaign`, which is a study in memory. `trials` reads each row's setting and `results` its
   outcomes, `descriptors` reads the files of --describe, and `infer.ranges` works out the region to search, in
   which each `context` is fixed.
5. `suggest` asks that study for the next experiments, and lays them out with their predictions. `io.write` puts them
   in a file, and `settings` saves what the user has said.

`sources` serves a study that has its definition already. It writes the study's trials as CSV, and reads the files of
--from and --like with `trials` and `results`.

Each step adds what it has left out or assumed to `Table.remarks`, for the user to check. docs/guide/lab.md shows all
this in use, and docs/reference/tables.md has the rules.
"""

from botui.tables.sources.exchange import export, read_source

__all__ = ["export", "read_source"]
