"""Every gaussian reference fit of R's glmnet on real data, at default settings."""

import numpy as np

from tests import calls, oracles
from tests.assertions import assert_close, assert_optimal
from tests.problems import ARRAY_KEYWORDS, Problem, neutral_keywords


def pytest_generate_tests(metafunc):
    folder = metafunc.config.getoption("--data")
    if folder is None:
        metafunc.parametrize(("name", "case"), [(None, None)], ids=["no_data"])
        return
    cases = []
    for file in sorted((folder / "glmnet").glob("*.npz")):
        with np.load(file) as answers:
            cases += [(file.stem, str(case)) for case in answers["cases"] if "gaussian" in case]
    if not cases:
        raise FileNotFoundError(f"no reference answers in {folder / 'glmnet'}")
    metafunc.parametrize(("name", "case"), cases)


def load_case(folder, name, case):
    """The problem, and glmnet's answers by field."""
    with np.load(folder / "glmnet" / f"{name}.npz") as answers:
        keys = [key for key in answers.files if key.startswith(f"{case}__")]
        reference = {key.removeprefix(f"{case}__"): answers[key] for key in keys}
    with np.load(folder / f"{name}.npz") as data:
        X, y = data["X"], reference.get("y", data["y"])

    arrays = {key: reference[key] for key in ARRAY_KEYWORDS if key in reference}
    if arrays and reference["alpha"] > 0:
        # The same set of keywords for all variants lets them share one compiled program.
        arrays = neutral_keywords(X.shape) | arrays
    problem = Problem(
        X,
        y,
        rho=float(reference["alpha"]),
        fit_intercept=bool(reference["intercept"]),
        standardize=bool(reference["standardize"]),
        convention="glmnet",
        **arrays,
    )
    return problem, reference


def test_path_agrees_with_glmnet(data_folder, name, case):
    problem, reference = load_case(data_folder, name, case)
    path = calls.path(problem, reference["lambda"])
    assert np.all(path.converged)
    X = problem.X.astype(float)

    for k, lam in enumerate(reference["lambda"]):
        if "beta_polished" in reference:
            coef, intercept = reference["beta_polished"][k], reference["a0_polished"][k]
            unique = reference["unique"][k]
        else:
            coef, intercept, unique = reference["beta"][k], reference["a0"][k], True
            assert_optimal(path[k], problem.replace(lam=lam))

        assert_close(path.intercept[k] + X @ path.coef[k], intercept + X @ coef)
        if unique:
            assert_close(path.coef[k], coef)
        else:
            at_lam = problem.replace(lam=lam)
            assert_close(
                oracles.objective(at_lam, path.coef[k]), oracles.objective(at_lam, coef), 1e-10
            )
