"""Estimators with scikit-learn's interface, solved by jaxpen."""

import importlib.util

if importlib.util.find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "jaxpen.sklearn needs scikit-learn. Install it with: pip install scikit-learn",
        name="sklearn",
    )

from jaxpen.sklearn.classifier import ElasticNetClassifier, ElasticNetClassifierCV
from jaxpen.sklearn.elastic_net import ElasticNet, Lasso
from jaxpen.sklearn.elastic_net_cv import ElasticNetCV, LassoCV
from jaxpen.sklearn.glm import ElasticNetGLM, ElasticNetGLMCV
from jaxpen.sklearn.ridge import Ridge
from jaxpen.sklearn.ridge_cv import RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "ElasticNetClassifier",
    "ElasticNetClassifierCV",
    "ElasticNetGLM",
    "ElasticNetGLMCV",
    "Lasso",
    "LassoCV",
    "Ridge",
    "RidgeCV",
]
