"""Random combinations of every option, family, input type and dtype, on degenerate data.

`pytest tests/audit --full-audit -s` runs 25 draws of each of 80 structures, and prints a tally.
"""

import collections
import dataclasses

import jax
import numpy as np
import pytest

from jaxpen.inputs.forms import reading
from jaxpen.matrices import source, store
from jaxpen.solvers import affordable
from tests import calls
from tests.audit.calling import Caller, fold_labels
from tests.audit.draws import N_LAMS, draw
from tests.audit.structures import SPARSE, STRUCTURES
from tests.audit.verdicts import judge_fit, judge_fold, judge_relaxed_fit
from tests.families.problems import GlmProblem
from tests.problems import full

N_DRAWS = 25
QUICK_SLICE = [STRUCTURES[number] for number in (0, 3, 13, 14, 18, 20, 24, 27)]
"""Cheap ones, which between them have every family and every way of storing X."""

VERIFIED = (
    "coefficients agree",
    "objective agrees",
    "separation named",
    "cvxpy fell short, KKT holds",
    "fold agrees",
    "fold left out",
)
MAX_UNVERIFIED = {
    "first-order solver warned": (0, 95),
    "float32 warned": (0, 0),
    "relaxed, not determined": (0, 110),
    "fold not determined": (5, 65),
}
"""The most outcomes of each kind in the quick slice, and in the full audit."""


def pytest_generate_tests(metafunc):
    if "structure" in metafunc.fixturenames:
        is_full = metafunc.config.getoption("--full-audit")
        quick = [pytest.param(each, marks=pytest.mark.optimized) for each in QUICK_SLICE]
        rest = [each for each in STRUCTURES if is_full and each not in QUICK_SLICE]
        metafunc.parametrize("structure", quick + rest, ids=str)


@pytest.fixture(scope="module")
def tally():
    counts = collections.Counter()
    yield counts
    print("", *(f"{count:6} {verdict}" for verdict, count in counts.most_common()), sep="\n")


@pytest.fixture
def routes(structure, monkeypatch):
    """Send small data down the routes for large data, if the structure asks for them."""
    if structure.counts_as_large:
        monkeypatch.setattr(reading, "SMALL_BYTES", 0)
        monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
        monkeypatch.setattr(store, "_LARGEST_TILE", 60)
    if structure.counts_as_large and structure.container in SPARSE:
        monkeypatch.setattr(affordable, "SMALL_WORK", 0)
        monkeypatch.setattr(affordable, "PRODUCTS_WORTH", 0)


def one_response(result, index):
    """Predictions, which end in the responses' axis, are not used."""
    return jax.tree.map(lambda leaf: leaf[index], result)


def judge(structure, drawn, result, place):
    """Verdicts on each response at one of the lambdas, and on one fold."""
    for index, problem in enumerate(drawn.problems):
        own = one_response(result, index) if structure.n_responses else result
        is_cv = structure.call in ("cv", "loo")
        path = own.path if is_cv else own
        fit = own if structure.call == "fit" else path[place % N_LAMS]
        assert fit.coef.dtype == structure.precision
        if structure.call != "default_path":
            assert fit.lam == drawn.lams[0 if structure.call == "fit" else place % N_LAMS]
        problem = problem.replace(lam=float(fit.lam))
        if structure.extra == "relax":
            yield judge_relaxed_fit(structure, problem, fit, drawn.gamma)
            continue
        yield judge_fit(structure, problem, fit)
        if is_cv:
            labels = fold_labels(structure)
            fold = labels[place % len(labels)]
            error = own.fold_errors[fold, place % N_LAMS]
            yield judge_fold(structure, problem, labels == fold, error)


@pytest.mark.usefixtures("routes")
def test_random_problems(structure, tally, tmp_path):
    call, failures = Caller(structure, tmp_path), []
    for number in range(N_DRAWS):
        drawn = draw(structure, number)
        try:
            result, has_warned = call(drawn)
            if structure.container != "jit":
                assert has_warned != np.all(result.converged), "the warning and `converged` differ"
            tally.update(judge(structure, drawn, result, place=number))
        except (AssertionError, ValueError) as error:
            tally["failed"] += 1
            failures.append(f"draw {number} {drawn.defects}: {str(error).splitlines()[0]}")
    assert not failures, "\n".join([repr(structure), *failures])


def test_few_outcomes_are_excused_or_undetermined(tally, is_full_audit):
    """It reads the tally of the tests above."""
    if not tally:
        pytest.skip("needs the random problems to have run")
    for verdict, limits in MAX_UNVERIFIED.items():
        assert tally[verdict] <= limits[is_full_audit], f"{verdict}: {dict(tally)}"
    assert set(tally) <= {*MAX_UNVERIFIED, *VERIFIED}


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("coef", lambda coef: coef * (1 - 1e-3), "objective"),
        ("coef", lambda coef: coef * [1, 1, 1 + 3e-6, 1, 1, 1], "coefficients"),
        ("coef", lambda coef: np.where(coef == 0, 1e-14, coef), "zero"),
        ("coef", lambda coef: coef * (1 + 1e-12), "bound"),
        ("intercept", lambda intercept: intercept + 1e-4, "intercept"),
        ("converged", np.logical_not, "not converged"),
    ],
)
def test_the_judge_notices_a_small_fault(name, change, complaint):
    structure = dataclasses.replace(STRUCTURES[0], dtype="float64", solver="auto")
    problem = GlmProblem(**vars(full(lam=0.3)), family="gaussian")
    problem = problem.replace(X=problem.X - np.average(problem.X, 0, problem.weights))
    fit = calls.fit(problem)
    assert judge_fit(structure, problem, fit) == "coefficients agree"
    with pytest.raises(AssertionError, match=complaint):
        judge_fit(
            structure, problem, dataclasses.replace(fit, **{name: change(getattr(fit, name))})
        )
