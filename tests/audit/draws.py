"""The numbers of a random problem."""

import dataclasses

import numpy as np

from tests.audit.matrices import draw_matrix
from tests.audit.scaled import Scaled
from tests.families.problems import GlmProblem, draw_response

N_LAMS = 4


@dataclasses.dataclass(frozen=True)
class Draw:
    problems: list[GlmProblem]
    """One for each response. They differ only in y, in which NaN marks a missing row."""
    lams: np.ndarray
    init: np.ndarray
    gamma: float
    defects: list[str]


def draw(structure, number):
    rng = np.random.default_rng([structure.number, number])
    X, defects = draw_matrix(rng, structure.shape, structure.dtype)
    n, p = X.shape
    shared = GlmProblem(
        X=X,
        y=None,
        family=structure.family,
        rho={"ridge": 0.0, "lasso": 1.0}.get(structure.penalty, rng.choice([0.05, 0.5, 0.875])),
        weights=_weights(rng, n) if structure.has_weights else None,
        offset=_narrow(0.3 * rng.standard_normal(n)) if structure.offset else None,
        penalty_factor=_factors(rng, p, structure.factors),
        fit_intercept=structure.fit_intercept,
        standardize=structure.standardize,
        convention=structure.convention,
    )
    responses = [_response(rng, shared) for _ in range(structure.n_responses or 1)]
    if structure.extra == "missing":
        for y in responses:
            y[rng.integers(4, n)] = np.nan
    first = shared.replace(y=responses[0])
    units = Scaled.of(first.replace(lam=0.0)).coef_units
    bounds = _bounds(rng, units)
    shared = shared.replace(**{name: bounds[name] for name in structure.bounds})
    return Draw(
        problems=[shared.replace(y=y) for y in responses],
        lams=_lams(rng, first) * (structure.penalty != "none"),
        init=units * rng.standard_normal(p) * (rng.random(p) < 0.3),
        gamma=rng.choice([0.0, 0.25, 0.5]),
        defects=defects,
    )


def _narrow(values):
    """Numbers that float32 holds exactly, so that both precisions are given the same problem."""
    return np.asarray(values, np.float32).astype(float)


def _weights(rng, n):
    kinds = [rng.uniform(0.5, 2, n), rng.poisson(1.0, n), 10 ** rng.uniform(-2, 2, n)]
    weights = kinds[rng.integers(len(kinds))]
    weights[:4] = 1
    return _narrow(weights * rng.choice([1, 1, 1e-3, 1e3]))


def _factors(rng, p, kind):
    if kind is None:
        return None
    factors = _narrow(10 ** rng.uniform(-1, 1, p))
    if kind == "zero_and_infinite":
        places = rng.permutation(min(p, 6))[:3]
        factors[places] = [0, np.inf, 0][: len(places)]
    return factors


def _response(rng, problem):
    X = problem.X[:, :3].astype(float)
    deviations = X.std(axis=0)
    standardized = (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, deviations, np.inf)
    signal = standardized @ [0.8, -0.5, 0.3][: X.shape[1]]
    if problem.family == "gaussian":
        noise = rng.choice([0, 0.1, 1, 1]) * rng.standard_normal(len(X))
        varies = rng.random() > 0.05
        unit = rng.choice([1, 1, 1, 1e-6, 1e6])
        return _narrow(unit * (varies * (signal + noise) + rng.choice([0, 3, 100])))
    level = rng.choice([-0.5, 0, 0] if problem.family == "binomial" else [-1, 0, 0, 4])
    y = draw_response(rng, problem.family, level + np.clip(signal, -3, 3))
    # Any fold then has an intercept to find.
    y[:4] = [0, 0, 1, 1] if problem.family == "binomial" else np.maximum(y[:4], 1)
    return _narrow(y)


def _bounds(rng, units):
    """Absent, loose, tight, at zero, or on the far side of zero. Some pairs are equal."""
    chances = [0.3, 0.2, 0.25, 0.25 - 0.5 / (len(units) + 3), 0.5 / (len(units) + 3)]
    lower = rng.choice([-np.inf, -3, -0.1, 0, 0.1], len(units), p=chances)
    upper = rng.choice([np.inf, 3, 0.1, 0, -0.1], len(units), p=chances)
    return {"lower": _narrow(units * lower), "upper": _narrow(units * np.maximum(upper, lower))}


def _lams(rng, problem):
    """In no order, from nearly unpenalized to beyond the lambda that empties the model."""
    scaled = Scaled.of(problem.replace(lam=1.0))
    if problem.rho > 0:
        pulls, holds = np.abs(scaled.gradient(scaled.start())), scaled.l1
    else:
        pulls, holds = 10 * scaled.w @ scaled.design**2, scaled.l2
    counts = (holds > 0) & (pulls > 0)
    balancing = pulls[counts] / holds[counts] if counts.any() else [1.0]
    top = np.quantile(balancing, rng.choice([0.5, 1, 1]))
    return _narrow(top * 10 ** rng.uniform(-4, 0.2, N_LAMS))
