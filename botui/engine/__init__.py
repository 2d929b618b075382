"""Bayesian optimisation over arrays: a `Problem` goes in, and a proposal or a prediction comes out.

The engine knows nothing of events, files or sentences. Start at `Search.suggest` in `search.py`, which reads as the
algorithm, or at `textbook.py` for the plain version that lessons use. docs/reference/method.md describes the method.

    problem          the engine's input and output
    policy           what a search and a lesson have in common
    search           the search of a real study
    fitted           the surrogates of a real study, fitted on demand
    inactive         finding parameters that have no effect
    early_stopping   pruning hopeless trials, and imputing their results
    forecast         where a learning curve is headed
    textbook         the policy of a lesson
    numerics         Cholesky factors, and the tails of the normal distribution

    space/           settings as points, and the region that may be searched
    model/           Gaussian processes, and how they are fitted
    acquire/         acquisition functions, and their maximisation
    related/         learning from related studies
    explain/         cross-validation, importances, and the reason for a proposal

The same symbols are used throughout:

    u     (m, d)  points of the search region: each parameter's coordinate within its present range or options
    x     (n, d)  features, which the surrogates see: coordinates within a space that covers every result
    y     (n,)    losses: an outcome's results after its warp, so that lower is better
    μ, σ  (m,)    the posterior mean and standard deviation (sd) of the function, without the noise
    s², n²        the prior variance of the function, and the variance of the noise
    ℓ             a length scale
    θ             the hyperparameters

In both u and x, an unordered option is its index, by which the kernel looks up any descriptors. A name such as
`cost_by_k` is a derivative, here ∂cost/∂K.
"""
