"""Everyday calls beside their counterparts in scikit-learn and glum: python -m benchmarks.everyday.

Each pair does the same job in one process. The last column shows that their answers agree.
"""

import timeit
from collections.abc import Callable, Iterator

import glum
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import linear_model
from sklearn.model_selection import KFold

import jaxpen as jp
import jaxpen.sklearn
from benchmarks.data import correlated_design, sparse_response
from benchmarks.tasks.path import lam_grid

SHAPES = ((200, 40), (20_000, 200), (300, 6000))
TIGHT = {"tol": 5e-7, "max_iter": 100_000}  # In scikit-learn's units, a relative gap of 1e-6.
REPEAT_SECONDS = 1.0

Call = Callable[[], np.ndarray]
Pairs = Iterator[tuple[str, Call, Call]]


def gaussian_pairs(rng: np.random.Generator, X: np.ndarray, y: np.ndarray) -> Pairs:
    lams = lam_grid(X, y, min_ratio=0.05)
    lam, weights, folds = lams[70], rng.uniform(0.5, 2, len(y)), KFold(5)
    frame = pd.DataFrame(X).add_prefix("x")
    thin = scipy.sparse.csc_array(np.where(np.abs(X) > 2, X, 0))

    def lasso(data, weights=None, **options) -> Call:
        return lambda: linear_model.Lasso(lam, **TIGHT, **options).fit(data, y, weights).coef_

    def estimators(name: str, **options) -> tuple[str, Call, Call]:
        ours = getattr(jaxpen.sklearn, name)(**options)
        theirs = getattr(linear_model, name)(**options, **({} if "Ridge" in name else TIGHT))
        return f"`{name}`", lambda: ours.fit(X, y).coef_, lambda: theirs.fit(X, y).coef_

    yield "lasso", lambda: jp.fit(X, y, lam).coef, lasso(X)
    yield "weights", lambda: jp.fit(X, y, lam, weights=weights).coef, lasso(X, weights)
    yield "bounds", lambda: jp.fit(X, y, lam, lower=0).coef, lasso(X, positive=True)
    yield "dataframe", lambda: np.asarray(jp.fit(frame, y, lam).coef), lasso(frame)
    yield "sparse", lambda: jp.fit(thin, y, lam).coef, lasso(thin)
    yield estimators("Ridge", alpha=10.0)
    yield estimators("ElasticNet", alpha=lam)
    yield estimators("RidgeCV", alphas=np.geomspace(1, 1e4, 20))
    yield estimators("LassoCV", alphas=lams, cv=folds)
    for name, data in (("predict", X), ("predict a dataframe", frame)):
        ours, theirs = jp.fit(data, y, lam), linear_model.Lasso(lam, **TIGHT).fit(data, y)
        yield name, *(lambda fit=fit, data=data: fit.predict(data) for fit in (ours, theirs))


def family_pairs(rng: np.random.Generator, X: np.ndarray, y: np.ndarray) -> Pairs:
    mean = np.exp(0.5 * y / y.std())
    counts, amounts = rng.poisson(mean), rng.gamma(2, mean / 2)
    for family, response in (("poisson", counts), ("gamma", amounts)):
        lam = 0.2 * jp.lam_max(X, response, family=family)
        peer = glum.GeneralizedLinearRegressor(
            alpha=lam, l1_ratio=1, family=family, gradient_tol=1e-7
        )
        yield (
            family,
            lambda y=response, lam=lam, family=family: jp.fit(X, y, lam, family=family).coef,
            lambda y=response, peer=peer: peer.fit(X, y).coef_,
        )


def best_seconds(call: Call) -> float:
    once = timeit.timeit(call, number=1)
    repeats = min(int(REPEAT_SECONDS / once), 50)
    return min([once, *timeit.repeat(call, number=1, repeat=repeats)])


def main() -> None:
    print("| call | n x p | jaxpen, ms | peer, ms | ratio | difference |\n" + "|---" * 6 + "|")
    for n, p in SHAPES:
        rng = np.random.default_rng([n, p])
        X = correlated_design(rng, n, p, correlation=0.5)
        y = sparse_response(rng, X, n_true=15)
        for name, ours, theirs in (*gaussian_pairs(rng, X, y), *family_pairs(rng, X, y)):
            answer = ours()
            difference = np.abs(answer - theirs()).max() / np.abs(answer).max()
            own, peer = 1e3 * best_seconds(ours), 1e3 * best_seconds(theirs)
            figures = f"{own:.3g} | {peer:.3g} | {peer / own:.2g} | {difference:.0e}"
            print(f"| {name} | {n} x {p} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
