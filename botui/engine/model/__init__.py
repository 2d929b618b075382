"""The surrogate of one outcome, from the kernel up.

kernels           correlation functions, and the kernel that is built on them
trend             basis functions with uncertain weights, which a process can add to itself
gp                the Gaussian process posterior, exact and sparse
warp              from results to the losses that the process sees, and back
priors            the hyperparameters θ, and their prior
hyperparameters   the most probable θ
outliers          results that the others cannot explain
relevance         which descriptors of a choice the results follow
surrogate         a process with its warp, which predicts in the user's units
regression        the surrogate of a numeric outcome
classifier        the surrogate of a pass-or-fail outcome
fitting           from results to a surrogate, by way of all the above
"""
