"""Cross-validation on real data, against R's glmnet and known optima."""

import numpy as np
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import RIDGE
from tests.selection.checks import cv
from tests.test_glmnet import load_case


def pytest_generate_tests(metafunc):
    if "case" not in metafunc.fixturenames:
        return
    folder = metafunc.config.getoption("--data")
    if folder is None:
        metafunc.parametrize(("name", "case"), [(None, None)], ids=["no_data"])
        return
    cases = []
    for file in sorted((folder / "glmnet").glob("*.npz")):
        with np.load(file) as answers:
            cases += [
                (file.stem, str(case)) for case in answers.get("cv_cases", []) if "gaussian" in case
            ]
    if not cases:
        raise FileNotFoundError(f"no reference answers in {folder / 'glmnet'}")
    metafunc.parametrize(("name", "case"), cases)


@pytest.mark.filterwarnings("ignore::jaxpen.EmptyModelWarning")
def test_cv_agrees_with_glmnet(data_folder, name, case):
    problem, reference = load_case(data_folder, name, case)
    metric = str(reference["type_measure"])
    result = cv(problem, reference["lambda"], folds=reference["foldid"], metric=metric)
    accuracy = 1e-6 if reference["thresh"] < 1e-16 else 1e-3  # That of the reference itself.
    if name == "wheat" and problem.rho == 1:
        # Some folds have several minimizers, which predict the held-out rows differently.
        accuracy = 5e-3
    assert result.converged
    assert_close(result.mean, reference["cvm"], accuracy)
    assert_close(result.se, reference["cvsd"], accuracy)
    assert_close(result.lam_min, reference["lambda_min"], 1e-12)
    assert_close(result.lam_1se, reference["lambda_1se"], 1e-12)


def test_ridge_predicts_the_four_traits_of_wheat(data_folder):
    with np.load(data_folder / "wheat.npz") as data:
        X, Y, folds = data["X"], data["Y"], data["foldid"]
    result = jp.cv(X, Y, rho=RIDGE, folds=folds, standardize=True)
    correlations = np.diag(np.corrcoef(Y.T, result.predictions.T), 4)
    np.testing.assert_allclose(correlations, [0.524, 0.467, 0.394, 0.456], rtol=0, atol=0.005)


def test_the_ridge_minimum_of_gasoline_is_inside_the_default_grid(data_folder):
    with np.load(data_folder / "gasoline.npz") as data:
        result = jp.cv(data["X"], data["y"], rho=RIDGE)
    assert result.lams.min() < result.lam_min < result.lams.max()
    assert 0.035 < result.mean.min() < 0.06
