"""The strategy of a lesson: textbook Bayesian optimisation, with a model that is given and not fitted."""

from typing import Literal, TypeAlias

from msgspec import Struct

KernelName: TypeAlias = Literal["rbf", "matern52", "matern32", "matern12"]
AcquisitionName: TypeAlias = Literal["ei", "ucb", "pi", "thompson"]


class Strategy(Struct, frozen=True):
    """A Gaussian process with fixed hyperparameters, an acquisition function, and the grid on which to maximise it."""

    length_scale: float = 0.1  # the kernel's length scale ℓ, in the units of the input
    variance: float = 1.0  # the kernel's signal variance s²
    noise: float = 0.0  # the noise's standard deviation. At zero, results are exact and no input is sampled twice
    kernel: KernelName = "rbf"
    acquisition: AcquisitionName = "ei"
    kappa: float = 2.0  # κ, the weight of the standard deviation in the confidence bound
    xi: float = 0.01  # ξ, the least improvement that EI and PI count
    grid: int = 200  # the number of grid points along each parameter, ends included

    @property
    def is_greedy(self) -> bool:
        """Whether the acquisition is the posterior mean alone."""
        return self.acquisition == "ucb" and not self.kappa
