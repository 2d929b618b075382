"""The search space: parameters, the settings that give them values, and the constraints on those settings.

A *space* is a dict of named parameters. A *setting*, or `params`, gives a value to each parameter that applies. Many
settings are held as *columns*, with one array for each parameter. related.py has the settings of another study,
with their results.
"""
