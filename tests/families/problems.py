"""Seeded problems for each family. All have every array keyword, to share compiled programs."""

import dataclasses

import numpy as np
import pytest
from scipy.special import expit

from tests import problems
from tests.problems import ELASTIC_NET, TALL, Problem, neutral_keywords

TWEEDIE_POWER = 1.3
TWEEDIE = f"tweedie({TWEEDIE_POWER})"
FAMILIES = ("binomial", "poisson", "gamma", TWEEDIE)

each_family = pytest.mark.parametrize("family", FAMILIES)


@dataclasses.dataclass(frozen=True)
class GlmProblem(Problem):
    family: str = "poisson"

    @property
    def options(self):
        return super().options | {"family": self.family}


def draw_response(rng, family, eta):
    if family == "binomial":
        return rng.binomial(1, expit(2 * eta)).astype(float)
    if family == "gamma":
        return rng.gamma(3.0, np.exp(eta) / 3)
    counts = rng.poisson(np.exp(eta))
    return counts.astype(float) if family == "poisson" else rng.gamma(2.0 * counts, 0.5)


def full(family, shape=TALL, **changes):
    """Weights, an offset, penalty factors and bounds, of which some bind."""
    base = problems.full(shape)
    signal = problems.plain(shape).X[:, :4] @ [0.6, -0.5, 0.5, -0.4]
    y = draw_response(np.random.default_rng(1), family, base.offset + signal)
    problem = GlmProblem(**vars(base), family=family)
    return problem.replace(y=y, lam=0.03, rho=ELASTIC_NET).replace(**changes)


def neutral(family, shape=TALL, **changes):
    """The same data, with every array keyword at the value that has no effect."""
    return full(family, shape, **neutral_keywords(shape)).replace(**changes)
