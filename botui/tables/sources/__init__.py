"""Other studies and tables as sources of results for a study that has its definition already.

- `exchange` writes a study's trials as CSV, and reads the rows of --from, which count as the study's own.
- `related` reads the files of --like, which only guide the search.
- `optuna_csv` lets both read Optuna's tables.
"""
