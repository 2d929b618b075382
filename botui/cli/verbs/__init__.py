"""The verbs, in one module for each heading of `botui --help`. A verb's docstring is its own `--help`."""
