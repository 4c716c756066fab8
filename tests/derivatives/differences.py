"""Expected derivatives: central differences of the NumPy closed form on a verified active set.

Holding the active set fixed gives the one-sided derivative at the edge of an input's range,
such as rho = 0 or a weight of 0.
"""

import numpy as np

from tests import oracles
from tests.assertions import verified_active_set

PREDICTED_ROWS = 3


def direction(problem, names, seed=0):
    """A random tangent of `problem.inputs` that is zero outside the named inputs."""
    rng = np.random.default_rng(seed)
    tangent = {}
    for name, value in problem.inputs.items():
        size = problem.lam if name == "lam" else 0.3
        tangent[name] = np.asarray((name in names) * size * rng.standard_normal(np.shape(value)))
    return tangent


def inner(gradient, tangent):
    return sum(np.vdot(np.asarray(gradient[name]), tangent[name]) for name in gradient)


def score(outputs):
    """A scalar that depends on every output, and not linearly."""
    return (np.cos(np.arange(outputs.shape[-1])) * (outputs + outputs**2 / 2)).sum()


def moved(problem, tangent, step):
    inputs = problem.inputs
    return problem.replace(**{name: inputs[name] + step * tangent[name] for name in tangent})


class Differences:
    """Derivatives of the outputs (coefficients, intercept, a few predictions) at one problem."""

    def __init__(self, problem, outputs):
        self.problem = problem
        self.active = verified_active_set(problem, outputs[: problem.X.shape[1]])

    def outputs(self, problem):
        coef = oracles.closed_form(problem, self.active)
        intercept = oracles.standard_form(problem).intercept(coef)
        offset = 0.0 if problem.offset is None else problem.offset[:PREDICTED_ROWS]
        predictions = offset + intercept + problem.X[:PREDICTED_ROWS] @ coef
        return np.concatenate([coef, [intercept], predictions])

    def score(self, problem):
        return score(self.outputs(problem))

    def of_outputs(self, tangent):
        return central(self.outputs, self.problem, tangent, 1e-5)

    def of_score(self, tangent):
        return central(self.score, self.problem, tangent, 1e-5)

    def second_of_score(self, first, second):
        def slope(problem):
            return central(self.score, problem, first, 2e-4)

        return central(slope, self.problem, second, 2e-4)


def central(function, problem, tangent, step):
    ahead, behind = moved(problem, tangent, step), moved(problem, tangent, -step)
    return (function(ahead) - function(behind)) / (2 * step)
