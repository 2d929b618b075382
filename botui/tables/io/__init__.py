"""Cells: a file as rows of text, what one cell means, and rows as a file again."""
