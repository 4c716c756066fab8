"""Results made from others, without compiling."""

import dataclasses

import jax
import numpy as np

from jaxpen.inputs.response import read_family


def with_model(result, **changes):
    return dataclasses.replace(result, model=dataclasses.replace(result.model, **changes))


def with_family(result, family, **changes):
    settings = dataclasses.replace(result.model.settings, family=read_family(family))
    return with_model(result, settings=settings, **changes)


def with_coef(result, coef):
    return with_model(dataclasses.replace(result, coef=np.asarray(coef)), encoding=None)


def stacked(*results):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *results)
