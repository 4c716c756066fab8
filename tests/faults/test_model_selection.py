"""Metrics, information criteria, approximate leave-one-out, relaxed refits and their warnings."""

import jax
import numpy as np
import optax
import pytest
from sklearn import metrics

import jaxpen as jp
from tests.assertions import assert_close
from tests.faults.data import make_classification, make_regression


@pytest.mark.parametrize(
    "score", [metrics.r2_score, lambda y, prediction: -((y - prediction) ** 2)], ids=["r2", "rows"]
)
def test_a_score_is_maximized(score):
    X, y = make_regression()
    result = jp.cv(X, y, metric=score, n_lams=20, folds=4)
    assert result.greater_is_better
    assert result.lam_min == result.lams[result.mean.argmax()] < 0.1
    assert result.lam_1se >= result.lam_min


def test_roc_auc_score_equals_the_named_metric_with_folds_of_one_class():
    X, signal = make_regression((100, 4))
    y = signal + np.random.default_rng(1).normal(size=100) > 3
    assert 0 < y.sum() < 10
    named, given = (
        jp.cv(X, y, family="binomial", metric=metric, n_lams=8)
        for metric in ("auc", metrics.roc_auc_score)
    )
    assert_close(given.mean, named.mean, 1e-12)
    assert given.mean.max() > 0.8


@pytest.mark.parametrize("weights", [None, np.linspace(1, 2, 100)], ids=["equal", "unequal"])
def test_log_loss_is_half_the_deviance_with_folds_of_one_class(weights):
    X, signal = make_regression((100, 4))
    y = np.isin(np.arange(100), np.argsort(signal)[-16::2])
    options = {"family": "binomial", "n_lams": 8, "weights": weights, "min_ratio": 0.01}
    result = jp.cv(X, y, metric=metrics.log_loss, **options)
    assert not result.greater_is_better
    assert_close(result.mean, jp.cv(X, y, **options).mean / 2, 1e-9)


def test_greater_is_better_overrides_the_inferred_direction():
    X, y = make_regression()
    result = jp.cv(X, y, metric=metrics.r2_score, greater_is_better=False, n_lams=20, folds=4)
    assert result.lam_min == result.lams[result.mean.argmin()]
    with pytest.raises(ValueError, match="contradicts"):
        jp.cv(X, y, metric="mse", greater_is_better=True)
    with pytest.warns(UserWarning, match="Pass greater_is_better"):
        jp.cv(X, y, metric=lambda y, prediction: 0 * y, n_lams=20, folds=4)


def test_the_direction_is_inferred_under_jit():
    X, y = make_regression()

    def select_lam(y):
        return jp.cv(X, y, metric=lambda y, fitted: -abs(y - fitted), n_lams=5, folds=2).lam_min

    assert jax.jit(select_lam)(y) < 0.2


def test_tune_maximizes_a_score():
    X, y = make_regression()
    tuned = jp.tune(X, y, 1.0, metric=lambda y, fitted: -((y - fitted) ** 2), n_steps=30)
    assert tuned.lam < 0.3
    assert tuned.losses[0] < tuned.losses[-1] < 0


@pytest.mark.parametrize(
    "optimizer",
    [
        optax.lbfgs(),
        optax.polyak_sgd(),
        optax.chain(optax.adam(0.3), optax.contrib.reduce_on_plateau()),
    ],
    ids=["lbfgs", "polyak_sgd", "reduce_on_plateau"],
)
def test_tune_accepts_optimizers_that_need_the_loss(optimizer):
    X, y = make_regression()
    tuned = jp.tune(X, y, 1.0, 0.0, optimizer=optimizer, n_steps=50)
    assert tuned.losses.min() < 1.05 * jp.cv(X, y, rho=0.0, folds=5).mean.min()


@pytest.mark.parametrize("seed", range(3))
def test_information_criteria_select_sparse_fits_of_wide_data(seed):
    X, y = make_regression((60, 500), seed)
    path = jp.path(X, y)
    scores = jp.criteria(path, X, y)
    assert scores.df[-1] > 40
    assert scores.df[scores.ebic.argmin()] <= scores.df[scores.bic.argmin()] <= 12
    assert scores.df[scores.aic.argmin()] <= 30
    assert path[scores.ebic.argmin()].coef[:2].all()
    assert 0.15 < scores.noise_variance < 0.6
    assert_close(jp.criteria(path[:50], X, y).bic, scores.bic[:50])


def test_a_given_noise_variance_is_used_for_each_response():
    X, y = make_regression()
    Y, variances = np.column_stack([y, -2 * y]), np.array([0.25, 1.0])
    path = jp.path(X, Y, [0.5, 0.1])
    scores = jp.criteria(path, X, Y, noise_variance=variances)
    misfit = np.sum((Y - path.predict(X)) ** 2, axis=1).T / variances[:, None]
    assert_close(scores.aic, misfit + 2 * scores.df)
    assert_close(scores.ebic, misfit + np.log(64) * scores.df + np.log(4) * (scores.df - 1))


def test_bic_is_sparse_on_riboflavin(data_folder):
    with np.load(data_folder / "riboflavin.npz") as arrays:
        X, y = arrays["X"], arrays["y"]
    scores = jp.criteria(jp.path(X, y), X, y)
    assert 2 < scores.df[scores.bic.argmin()] < 30


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_alo_is_near_leave_one_out_at_every_lambda(family, seed):
    X, y = (make_regression if family == "gaussian" else make_classification)((40, 100), seed)
    options = {"n_lams": 20, "min_ratio": 0.01, "family": family}
    ratio = jp.cv(X, y, folds="alo", **options).mean / jp.cv(X, y, folds="loo", **options).mean
    assert np.abs(np.log(ratio)).max() < np.log(1.5)


def test_alo_under_jit_equals_the_eager_result(x64):
    X, y = make_regression((16, 40))

    def compute_errors(X):
        return jp.cv(X, y, [1.0, 0.01], folds="alo").mean

    assert_close(jax.jit(compute_errors)(X), compute_errors(X))


@pytest.mark.parametrize("shape", [(16, 40), (64, 4)], ids=["over_n", "duplicate_column"])
def test_a_relaxed_refit_on_dependent_columns_has_the_minimum_norm(shape):
    X, y = make_regression(shape)
    X[:, -1] = 2 * X[:, 0]
    for fit in [jp.fit(X, y, 0.01, 0.1, relax=True), *jp.path(X, y, [3, 0.01], 0.1, relax=True)]:
        support = jp.fit(X, y, fit.lam, 0.1).coef != 0
        expected = np.linalg.pinv(support * (X - X.mean(axis=0)), rtol=1e-12) @ y
        assert_close(fit.coef, expected)


def test_a_fold_that_holds_every_positive_is_named():
    X, _ = make_regression()
    groups = np.repeat(list("abcd"), 16)
    y = (groups == "c") & (X[:, 0] > 0)
    with pytest.warns(UserWarning, match=r"leave out fold 2 \(groups c\)"):
        result = jp.cv(X, y, family="binomial", folds="loo", groups=groups, n_lams=5)
    assert np.isnan(result.fold_errors[2]).all()


def test_the_empty_model_warns_only_when_it_is_read(tmp_path):
    X, y = make_regression()
    result = jp.cv(X, y + 8 * np.random.default_rng(1).normal(size=64))
    assert result.empty_1se
    assert not result.fit.is_empty
    assert "lam_1se" in repr(result)
    jp.save(result, tmp_path / "result.npz")
    for read in (lambda: result.lam_1se, lambda: result.fit_1se, lambda: result.summary("lam_1se")):
        with pytest.warns(jp.EmptyModelWarning) as caught:
            read()
        assert caught[0].filename == __file__


def test_traced_ridge_leave_one_out_refits_a_row_of_leverage_one(x64):
    X, y = make_regression((16, 4))
    X[:, 3] = np.arange(16) == 5

    def compute_errors(y):
        return jp.cv(X, y, [1.0, 0.1], 0.0, folds="loo", unpenalized=[3]).mean

    expected = jp.cv(X, y, [1.0, 0.1], 0.0, folds=np.arange(16), unpenalized=[3]).mean
    assert_close(jax.jit(compute_errors)(y), expected)


def test_a_squared_correlation_is_maximized_for_a_symmetric_response():
    X, _ = make_regression()
    y = np.argsort(np.argsort(X[:, 0])) // 16
    result = jp.cv(X, y, [0.1], folds=4, metric=lambda y, fitted: np.corrcoef(y, fitted)[0, 1] ** 2)
    assert result.greater_is_better


def test_a_metric_that_averages_by_itself_must_take_unequal_weights():
    X, y = make_regression()
    with pytest.raises(TypeError, match="must take sample_weight"):
        jp.cv(X, y, [0.1], folds=4, weights=1 + X[:, 0] ** 2, metric=lambda y, p: abs(y - p).mean())
