"""Reading and writing the files that hold tables. Nothing here knows what a column is for.

`files` turns bytes into text and replaces files safely, `workbook` reads xlsx and ods, and `read` finds the header and
gives the rows below it. `cells` says what the text of one cell means. `write` turns rows into a file again.
"""
