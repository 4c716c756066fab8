"""Hold a result to what the manual promises. Each check returns how far it could be taken."""

import numpy as np

from tests.assertions import FLOAT32_ACCURACY, FLOAT64_ACCURACY
from tests.audit.reference import Reference, is_separated
from tests.audit.scaled import Scaled, half_deviances

ACCURACY = {np.float64: FLOAT64_ACCURACY, np.float32: FLOAT32_ACCURACY}
DEFAULT_TOL = {np.float64: 1e-9, np.float32: 1e-5}


def judge_fit(structure, problem, fit):
    scaled = Scaled.of(problem)
    if is_separated(scaled):
        assert not fit.converged, "no minimizer exists, but the fit claims to be one"
        assert fit.status == "separation" or structure.solver != "auto", "separation is not named"
        return "separation named"
    assert fit.status != "separation", "a minimizer exists, but the fit claims separation"
    reference = Reference.of(scaled)
    if not fit.converged:
        _check_interrupted_fit(structure, scaled, problem, fit)
        return _excuse(structure, reference, f"not converged: gap {fit.gap:.1e}")
    _check_bounds(problem, fit.coef)
    z = scaled.with_best_intercept(np.append(0, fit.coef / scaled.coef_units))
    _check_objective(structure, reference, z)
    if structure.solver != "auto":
        return "objective agrees"
    _check_intercept(structure, scaled, z, fit.intercept)
    if not reference.is_proved:
        return _check_without_proof(structure, reference, z)
    is_pinned_at_zero = reference.is_pinned(structure.precision) & (reference.z == 0)
    assert not z[is_pinned_at_zero].any(), "a zero is not exact"
    return _check_coefficients(structure, reference, fit.coef)


def judge_relaxed_fit(structure, problem, fit, gamma):
    """The blend of the minimizer and the unpenalized refit on its support."""
    penalized = Scaled.of(problem)
    if is_separated(penalized):
        return "relaxed, not determined"
    first = Reference.of(penalized)
    factor = np.where(first.z[1:] != 0, 1.0, np.inf)
    unpenalized = Scaled.of(problem.replace(lam=0.0, penalty_factor=factor))
    if is_separated(unpenalized):
        return "relaxed, not determined"
    second = Reference.of(unpenalized)
    expected = gamma * penalized.coef(first.z) + (1 - gamma) * unpenalized.coef(second.z)
    allowed = ACCURACY[structure.precision] * np.abs(expected).max()
    for reference in (first, second):
        uncertainty = reference.problem.coef(reference.uncertainty(structure.precision))
        is_tied = ~reference.is_pinned(structure.precision) & (reference.z == 0)
        if uncertainty.max() > allowed or is_tied[1:].any():
            return "relaxed, not determined"
    if not fit.converged:
        return _excuse(structure, second, f"not converged: gap {fit.gap:.1e}")
    error = np.abs(fit.coef - expected).max()
    assert error <= allowed, f"relaxed coefficients are off by {error / allowed:.1e} allowances"
    return "coefficients agree"


def judge_fold(structure, problem, is_held_out, error):
    """`error` is the held-out mean deviance of a refit on the other rows."""
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    weights = weights * ~np.isnan(problem.y)
    rows = is_held_out & (weights > 0)
    if not rows.any():
        assert np.isnan(error), "a fold without weight has an error"
        return "fold left out"
    scaled = Scaled.of(problem.replace(weights=weights * ~is_held_out))
    if is_separated(scaled):
        return "fold not determined"
    reference = Reference.of(scaled)
    accuracy = ACCURACY[structure.precision]
    if reference.uncertainty(structure.precision).max() > accuracy or structure.solver != "auto":
        return "fold not determined"
    centred = problem.X[rows] - scaled.X_mean
    offset = 0 if problem.offset is None else problem.offset[rows]
    eta = (
        offset + scaled.y_mean + scaled.y_unit * reference.z[0] + centred @ scaled.coef(reference.z)
    )

    def mean_deviance(eta):
        with np.errstate(over="ignore"):
            losses = half_deviances(problem.family, problem.y[rows], eta)
        return 2 * np.average(losses, weights=weights[rows])

    # What an error of the promised size in the fit does to the predictions, and so to the loss.
    reach = accuracy * (scaled.y_unit + np.abs(centred) @ np.abs(scaled.coef(reference.z)))
    toward_y = np.sign(_slopes(problem, rows, eta))
    expected, worst = mean_deviance(eta), mean_deviance(eta + reach * toward_y)
    if worst > np.finfo(structure.precision).max:
        return "fold not determined"
    allowed = worst - expected + accuracy * (expected + accuracy * scaled.y_unit**2)
    assert abs(error - expected) <= allowed, f"a fold's error is {error}, not {expected}"
    return "fold agrees"


def _slopes(problem, rows, eta):
    y = problem.y[rows]
    if problem.family == "gaussian":
        return eta - y
    return 0.5 - y if problem.family == "binomial" else np.exp(np.minimum(eta, 300)) - y


def _check_interrupted_fit(structure, scaled, problem, fit):
    """A fit that did not converge is still feasible, and no worse than the null model."""
    _check_bounds(problem, fit.coef)
    z = scaled.with_best_intercept(np.append(0, fit.coef / scaled.coef_units))
    excess = (scaled.objective(z) - scaled.objective(scaled.start())) / _objective_unit(scaled)
    assert excess <= DEFAULT_TOL[structure.precision], f"it is {excess:.1e} worse than its start"


def _excuse(structure, reference, complaint):
    """The two cases in which the manual says that a fit may warn instead of converging."""
    if structure.solver != "auto":
        return "first-order solver warned"
    is_beyond_float32 = reference.uncertainty(np.float32).max() > FLOAT32_ACCURACY
    assert structure.precision == np.float32 and is_beyond_float32, complaint
    return "float32 warned"


def _check_bounds(problem, coef):
    is_excluded = False if problem.penalty_factor is None else np.isinf(problem.penalty_factor)
    may_be_excluded = is_excluded | (problem.convention == "glmnet") & (coef == 0)
    lower = -np.inf if problem.lower is None else problem.lower
    upper = np.inf if problem.upper is None else problem.upper
    assert np.all((coef >= lower) & (coef <= upper) | may_be_excluded), "a bound is broken"
    assert not np.any(is_excluded & (coef != 0)), "an excluded column is used"


def _objective_unit(scaled):
    """The objective of the model without columns, unless y leaves nothing to explain."""
    return max(scaled.objective(scaled.start()), 1e-4 * (1 + scaled.w @ np.abs(scaled.y)))


def _check_objective(structure, reference, z):
    scaled = reference.problem
    excess = (scaled.objective(z) - scaled.objective(reference.z)) / _objective_unit(scaled)
    tol = DEFAULT_TOL[structure.precision]
    assert excess <= tol, f"the objective is {excess:.1e} above cvxpy's"
    assert excess >= -tol or not reference.is_proved, f"the fit is infeasible: {excess:.1e}"


def _check_intercept(structure, scaled, z, intercept):
    terms = abs(scaled.y_mean) + np.abs(scaled.X_mean) @ np.abs(scaled.coef(z))
    rounding = 8 * np.finfo(structure.precision).eps * terms
    # Nearly separated classes leave the intercept with little curvature to determine it.
    uncertainty = 10 * np.finfo(structure.precision).eps / scaled.hessian(z, [0]).item()
    accuracy = max(ACCURACY[structure.precision], uncertainty)
    allowed = accuracy * scaled.y_unit * max(1, *np.abs(z)) + rounding
    error = abs(intercept - scaled.intercept(z))
    assert error <= allowed, f"the intercept is off by {error / allowed:.1e} allowances"


def _check_without_proof(structure, reference, z):
    """To be no worse than cvxpy means something only if cvxpy came close."""
    scaled = reference.problem
    lead = (scaled.objective(reference.z) - scaled.objective(z)) / _objective_unit(scaled)
    if lead < 1e-6:
        return "objective agrees"
    for bound in (scaled.lower, scaled.upper):
        z = np.where(np.isclose(z, bound, rtol=1e-12, atol=0), bound, z)
    descent = -scaled.least_slopes(z).min() / _objective_unit(scaled) ** 0.5
    assert descent <= ACCURACY[structure.precision], f"the KKT violation is {descent:.1e}"
    return "cvxpy fell short, KKT holds"


def _check_coefficients(structure, reference, coef):
    """In the data's units and without them, wherever the problem determines them that well."""
    scaled, verdict = reference.problem, "objective agrees"
    errors = np.abs(coef / scaled.coef_units - reference.z[1:])
    uncertainty = reference.uncertainty(structure.precision)[1:]
    for units in (scaled.coef_units, 1.0):
        allowed = ACCURACY[structure.precision] * np.abs(reference.z[1:] * units).max()
        if np.max(uncertainty * units) <= allowed:
            error = np.max(errors * units)
            assert error <= allowed, f"coefficients are off by {error:.1e}, not {allowed:.1e}"
            verdict = "coefficients agree"
    return verdict
