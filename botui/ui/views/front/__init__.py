"""Front: the trials plotted on two outcomes, with a cursor that steps along the Pareto front.

`plane` works out the geometry, `view` draws it, and `comparison` sets the trial at the cursor beside its neighbours.
"""
