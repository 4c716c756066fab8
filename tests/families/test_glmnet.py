"""R glmnet's Poisson and binomial fits to 67856 insurance policies."""

import pandas as pd
import pytest

import jaxpen as jp
from tests import calls
from tests.assertions import assert_close
from tests.test_glmnet import load_case

CASES = [
    *(f"poisson_{kind}_{scale}" for kind in ("lasso", "enet", "ridge") for scale in ("std", "raw")),
    "poisson_enet_std_pf_box",
    "poisson_lasso_std_rate",
    "binomial_lasso_std",
    "binomial_enet_std",
]


@pytest.mark.parametrize("case", CASES)
def test_path_agrees_with_glmnet(data_folder, case):
    problem, reference = load_case(data_folder, "datacar", case)
    path = calls.path(problem, reference["lambda"], family=str(reference["family"]))
    assert path.converged.all()
    assert_close(path.intercept, reference["a0"])
    for coef, expected in zip(path.coef, reference["beta"], strict=True):
        assert_close(coef, expected)


@pytest.mark.filterwarnings("ignore::jaxpen.EmptyModelWarning")
def test_cv_with_exposure_agrees_with_glmnet(data_folder):
    reference = load_case(data_folder, "datacar", "cv_poisson_lasso_std")[1]
    policies = pd.read_csv(data_folder / "datacar.csv")
    # The reference has no column for the first level of each category.
    first_levels = ["veh_body=BUS", "veh_age=1", "gender=F", "area=A", "agecat=1"]
    result = jp.cv(
        policies[["veh_value", "veh_body", "veh_age", "gender", "area", "agecat"]],
        policies["numclaims"],
        reference["lambda"],
        family="poisson",
        exposure=policies["exposure"],
        categorical=["veh_age", "agecat"],
        penalty_factor=dict.fromkeys(first_levels, float("inf")),
        standardize=True,
        folds=reference["foldid"],
    )
    assert result.converged
    assert_close(result.mean, reference["cvm"])
    assert result.lam_min == reference["lambda_min"]
    assert result.lam_1se == reference["lambda_1se"]
    accuracy = 1e-3  # That of this reference, which was made at a looser threshold.
    assert_close(result.se, reference["cvsd"], accuracy)
    kept = [name not in first_levels for name in result.fit.names]
    assert_close(result.fit.coef[kept], reference["beta_min"], accuracy)
