"""Validation of the estimators' parameters. A name has the same meaning in every estimator."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer_names


class InvalidParameterError(ValueError, TypeError):
    """Like scikit-learn's error of this name, it is both of the built-in ones."""


class Constraint(NamedTuple):
    description: str
    allows: Callable[[Any], Any]

    def __or__(self, other: Constraint) -> Constraint:
        description = f"{self.description} or {other.description}"
        return Constraint(description, lambda value: self.allows(value) or other.allows(value))


def _number(description: str, allows: Callable[[Any], bool]) -> Constraint:
    return Constraint(description, lambda value: isinstance(value, Real) and allows(value))


def _instance(description: str, *types: type) -> Constraint:
    return Constraint(description, lambda value: isinstance(value, types))


def _choice(*choices: str) -> Constraint:
    description = f"one of {', '.join(map(repr, choices))}"
    return Constraint(description, lambda value: isinstance(value, str) and value in choices)


ARRAY = Constraint("an array", lambda value: hasattr(value, "__len__") and not np.isscalar(value))
POSITIVE = _number("a finite number above 0", lambda value: 0 < value < np.inf)
NON_NEGATIVE = _number("a finite number of at least 0", lambda value: 0 <= value < np.inf)
PROPORTION = _number("a number in [0, 1]", lambda value: 0 <= value <= 1)
NONE = Constraint("None", lambda value: value is None)
_FLAG = _instance("a boolean", bool, np.bool_)
_INTEGER = _instance("an integer", Integral)
_COUNT = _number("an integer above 0", lambda value: isinstance(value, Integral) and int(value) > 0)
_CALLABLE = Constraint("a function", callable)
_SPLITTER = Constraint("a splitter", lambda value: hasattr(value, "split"))

_CONSTRAINTS = {
    "alpha": NON_NEGATIVE,
    "alphas": _COUNT | ARRAY,
    "class_weight": _instance("a dict", dict) | _choice("balanced") | NONE,
    "cv": _COUNT | _SPLITTER | _instance("an iterable of folds", Iterable) | NONE,
    "eps": _number("a number in (0, 1]", lambda value: 0 < value <= 1) | NONE,
    "family": _choice("gaussian", "poisson", "gamma", "tweedie"),
    "gcv_mode": _choice("auto", "svd", "eigen") | NONE,
    "l1_ratio": PROPORTION,
    "max_iter": _COUNT | NONE,
    "metric": _choice("deviance", "mse", "mae", "auc", "misclassification") | _CALLABLE,
    "n_jobs": _INTEGER | NONE,
    "power": _number("a number in [1, 2]", lambda value: 1 <= value <= 2),
    "precompute": _FLAG | _choice("auto") | ARRAY,
    "random_state": _INTEGER | _instance("a RandomState", np.random.RandomState) | NONE,
    "scoring": Constraint("a scorer's name", get_scorer_names().__contains__) | _CALLABLE | NONE,
    "selection": _choice("cyclic", "random"),
    "solver": _choice("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    "tol": NON_NEGATIVE | NONE,
    "verbose": _INTEGER | _FLAG,
    **dict.fromkeys(("alpha_per_target", "copy_X", "fit_intercept", "positive"), _FLAG),
    **dict.fromkeys(("store_cv_results", "warm_start"), _FLAG),
}


def validate_parameters(estimator: Any, overrides: Mapping[str, Constraint]) -> None:
    """Raise for the first invalid parameter. A subclass's own parameters are not tested."""
    for name, value in estimator.get_params(deep=False).items():
        constraint = overrides.get(name) or _CONSTRAINTS.get(name)
        if constraint is not None and not constraint.allows(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{constraint.description}. Got {value!r} instead."
            )
