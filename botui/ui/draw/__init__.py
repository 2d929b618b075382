"""Figures drawn as rows of styled text. Nothing here knows of studies, widgets or actual colours.

A view describes what to show as plain values: a `Panel` (panel.py) around a figure. The figure's `draw` method turns it
into rows of `Span`s (text.py) at whatever size the screen has. A span only names its colours, which the theme looks up.

The main figure is the `Chart` (chart.py): two axes (axis.py) and some layers (layers.py), painted on a grid of cells
(canvas.py), on which plotext draws the curves and marks (plotter.py). The other figures are in experiment_table.py,
comparison.py, forest.py and lists.py.

Sizes are in cells, the places of a terminal's characters. A cell's "ink" is its foreground colour, and its "paper" is
its background colour. A "share" is a fraction from 0 to 1, such as how far along an axis a value lies.
"""
