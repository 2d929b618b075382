"""Acquisition functions, which score a setting by how much trying it promises, and their maximisation.

classic      the four acquisitions that a lesson offers
grid         the grid on which a lesson maximises them
terms        the log terms that a real study's acquisition adds up
ehvi         the term for several objectives: expected hypervolume improvement
incumbents   which trials are feasible, and which a proposal is to beat
optimism     how much to hope for from untried places
score        choosing and assembling the terms for a study
optimize     finding the points with the highest score
design       the space-filling design, for before there is a surrogate
replicates   when to measure a setting again instead
"""
