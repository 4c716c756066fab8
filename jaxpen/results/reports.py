"""The small results: objective values, traces and checks."""

from jax import Array

from jaxpen.numerics.pytrees import pytree
from jaxpen.results.display import describe


@pytree
class Objective:
    """The objective's value and its two parts, in the convention that was asked for."""

    loss: Array
    penalty: Array
    total: Array

    def __repr__(self) -> str:
        return describe("Objective", **vars(self))


@pytree
class Trace:
    """An iterative solver's record, with an entry for each step. Under `jit`, NaN follows."""

    objective: Array
    gap: Array

    def __repr__(self) -> str:
        return describe("Trace", **vars(self))


@pytree
class Criteria:
    """Measures of fit that charge for complexity, at each lambda. Lower is better."""

    df: Array
    """The effective degrees of freedom: the trace of the hat matrix, intercept included."""
    gcv: Array
    """`mse / (1 - df / n)**2`, where n counts the rows of positive weight."""
    aic: Array
    """`misfit + 2 df`, where the misfit is `n log(mse)`, or `n mse / noise_variance`."""
    bic: Array
    """`misfit + log(n) df`."""
    ebic: Array | None
    """The extended BIC, which adds `log(p)` for each degree of freedom but the intercept's."""
    noise_variance: Array | None
    """The variance that was given, or estimated because p is near or above n. Otherwise None."""

    def __repr__(self) -> str:
        return describe("Criteria", **vars(self))


@pytree
class Check:
    """A fit's optimality, recomputed from the data."""

    ok: Array
    """Whether the fit is a minimizer, to the tolerance that it was made with."""
    intercept_gradient: Array
    """`jax.grad` of the objective in the intercept. It is zero when the residuals sum to zero."""
    residual_sum: Array
    """With the weights scaled to average one."""
    kkt: Array
    """The largest KKT violation, with the response and each column scaled to length one."""
    gap: Array
    loss: Array
    penalty: Array
    unique: Array
    """False if the columns that are tied for the support are linearly dependent."""

    def __repr__(self) -> str:
        return describe("Check", **vars(self))
