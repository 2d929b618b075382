"""Learning from the results of related studies.

knowledge   the model: each study becomes a basis function in the trend of a surrogate (`model/trend.py`)
design      the first trials, which that trend chooses alone
agreement   how far each related study has proved to agree, and what it suggests
"""
