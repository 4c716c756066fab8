"""An unpenalized coefficient's gradient vanishes, so Adam's step for it grows without limit."""

import optax
import pytest

import jaxpen as jp
from tests.assertions import assert_close
from tests.problems import TALL, plain


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_adam_converges_with_unpenalized_coefficients(family):
    problem = plain(TALL)
    arguments = (problem.X, problem.y > 0, 0.05)
    exact = jp.fit(*arguments, family=family, unpenalized=[5])
    fit = jp.fit(*arguments, family=family, unpenalized=[5], solver=optax.adam(0.1))
    assert fit.converged
    assert_close(fit.coef, exact.coef)
