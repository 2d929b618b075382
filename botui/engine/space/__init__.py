"""Settings as points, the distances between them, and the region that may be searched. Nothing here sees a result.

encoding      from settings to points of the unit cube, and back
features      the wider coordinates that the surrogates see, which cover every trial
distances     squared distances between points
descriptors   distances between options that have descriptors
region        the points that obey the input constraints: sampling and projection
branches      the branches of a space with conditional parameters
"""
