"""The numbers behind what botui says about its surrogates.

validation    how well a surrogate predicts results that it has not seen
sensitivity   how much each parameter matters
expectation   why a proposal was made
"""
