"""Cross-validation of a classifier, against scikit-learn's fits and scores."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score, zero_one_loss

import jaxpen as jp
from tests.assertions import assert_close
from tests.families.oracles import logistic_regression
from tests.families.problems import full
from tests.problems import RIDGE

PROBLEM = full("binomial")
X = np.tile(PROBLEM.X[:28], (2, 1))[:40]  # Repeated rows within a fold tie their scores.
Y, WEIGHTS = PROBLEM.y, PROBLEM.weights
FOLDS = np.arange(40) % 4
LAMS = np.array([1.0, 0.1, 0.01])
SCORERS = {
    "deviance": lambda y, chance, **weights: 2 * log_loss(y, chance, **weights),
    "auc": roc_auc_score,
    "misclassification": lambda y, chance, **weights: zero_one_loss(y, chance > 0.5, **weights),
}


def cv(y, weights=WEIGHTS, **options):
    return jp.cv(X, y, LAMS, RIDGE, family="binomial", weights=weights, **options)


@pytest.fixture(scope="module")
def held_out_chances():
    chances = np.empty((len(LAMS), len(Y)))
    for k, fold in np.ndindex(len(LAMS), 4):
        train = fold != FOLDS
        strength = LAMS[k] * WEIGHTS[train].sum()
        model = logistic_regression(strength, solver="newton-cholesky", tol=1e-12)
        model.fit(X[train], Y[train], sample_weight=WEIGHTS[train])
        chances[k, ~train] = model.predict_proba(X[~train])[:, 1]
    return chances


@pytest.mark.parametrize("metric", SCORERS)
def test_the_curve_is_that_of_refits(held_out_chances, metric):
    score, masks = SCORERS[metric], [fold == FOLDS for fold in range(4)]
    errors = [
        [score(Y[rows], chance[rows], sample_weight=WEIGHTS[rows]) for chance in held_out_chances]
        for rows in masks
    ]
    mean = np.average(errors, axis=0, weights=np.bincount(FOLDS, WEIGHTS))
    best = mean.argmax() if metric == "auc" else mean.argmin()

    result = cv(np.where(Y, "yes", "no"), folds=FOLDS, metric=metric)
    assert result.converged
    assert_close(result.fold_errors, errors)
    assert_close(result.mean, mean)
    assert result.lam_min == LAMS[best] <= result.lam_1se
    assert_close(result.predictions, held_out_chances[best])
    assert set(result.fit.predict(X, scale="class")) <= {"yes", "no"}


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_stratified(seed):
    """At these lambdas the rare class is never predicted, so a fold's error is its share of it."""
    y = np.arange(40) % 10 == 3
    options = {"folds": 4, "seed": seed, "metric": "misclassification"}
    result = cv(y, np.ones(40), **options)
    assert_close(result.fold_errors[:, 0], np.full(4, 0.1))


def test_auc_is_for_the_binomial_only():
    with pytest.raises(ValueError, match="auc"):
        jp.cv(X, Y, family="poisson", metric="auc")
