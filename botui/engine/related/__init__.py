"""What is known before a study's first trial: the results of related studies, and the user's hunch.

knowledge   the model: each becomes a basis function in the trend of a surrogate (`model/trend.py`)
design      the first trials, which that trend chooses alone
agreement   how far each related study has proved to agree, and what it suggests
"""
