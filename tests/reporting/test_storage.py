"""Results come back from a file as they went in."""

import dataclasses
import datetime
import json
import pathlib

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxpen as jp
from jaxpen.inputs.frames import Encoding, Source
from jaxpen.results.validation import Deferred
from tests.reporting.results import stacked, with_family, with_model

VERSION_1 = pathlib.Path(__file__).with_name("version_1.npz")
"""A cross-validation of simulated data. Every release must open it, so never write it again."""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "result"


def reloaded(result, file, **options):
    jp.save(result, file)
    return jp.load(file, **options)


def assert_same(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert isinstance(one, np.ndarray if np.ndim(other) else np.generic)
        np.testing.assert_array_equal(one, other, strict=True)


def filled(result):
    """With numbers in every field that is None, so that one which is not saved shows."""
    empty = [name for name, value in vars(result).items() if value is None]
    return dataclasses.replace(result, **{name: np.arange(len(name)) for name in empty})


def test_predictions_are_identical(cv, data, file):
    loaded, X = reloaded(cv, file), data[0]
    assert_same(loaded, cv)
    for name in ("fit", "fit_1se", "path"):
        expected = getattr(cv, name).predict(X)
        np.testing.assert_array_equal(getattr(loaded, name).predict(X.iloc[:, ::-1]), expected)
    assert list(file.parent.iterdir()) == [file]


def test_every_field_of_every_result(cv, file):
    trace = jp.Trace(cv.mean, cv.se)
    fit = dataclasses.replace(cv.fit, trace=trace, model=filled(cv.fit.model))
    fit = with_model(fit, classes=None, per_row=("offset",), response_names=("a",))
    results = [fit, cv.path, filled(cv), stacked(cv, cv), jp.Tuning(fit, cv.mean), trace]
    results += [kind(*np.arange(4.0), names=("a", "$b$")) for kind in (jp.Bootstrap, jp.Stability)]
    results += [
        kind(*np.arange(len(dataclasses.fields(kind)), dtype=np.float32))
        for kind in (jp.Check, jp.Criteria, jp.Objective)
    ]
    for result in results:
        assert_same(reloaded(result, file), result)


def test_a_deferred_path_is_solved(cv, file):
    deferred = dataclasses.replace(cv, stored_path=Deferred(lambda: cv.path))
    assert_same(reloaded(deferred, file), cv)


def test_jax_arrays_come_back_as_numpy(cv, file):
    fit = jax.tree.map(jnp.asarray, cv.fit)
    assert_same(reloaded(fit, file), fit)


@pytest.mark.parametrize("labels", [(False, True), (1, 2), (1.0, 2.5), ("1", "süd"), (1, "1")])
def test_labels_keep_their_types(cv, file, labels):
    encoding = Encoding((Source("a", labels),))
    model = reloaded(with_model(cv.fit, classes=labels, encoding=encoding), file).model
    assert repr(model.classes) == repr(model.encoding.sources[0].levels) == repr(labels)


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", jp.tweedie(4 / 3)])
def test_built_in_families(cv, file, family):
    fit = with_family(cv.fit, family)
    assert reloaded(fit, file).model.settings.family is fit.model.settings.family


@pytest.mark.parametrize("name", ["mine", "gaussian", "tweedie(3.0)"])
def test_an_own_family_must_be_given_again(cv, file, name):
    family = jp.Family(name, lambda y, eta: (y - eta) ** 4)
    assert (
        reloaded(with_family(cv.fit, family), file, family=family).model.settings.family is family
    )
    for wrong in (None, cv.fit.model.settings.family, dataclasses.replace(family, name="other")):
        with pytest.raises(ValueError, match="your own family"):
            jp.load(file, family=wrong)
    with pytest.raises(ValueError, match="built-in family"):
        reloaded(cv.fit, file, family=family)


def test_a_failed_save_leaves_the_old_file(cv, file, monkeypatch):
    def fill_the_disk(stream, **_):
        stream.write(b"PK")
        raise OSError("No space left")

    jp.save(cv.fit, file)
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="No space left"):
        jp.save(cv, file)
    assert_same(jp.load(file), cv.fit)
    assert list(file.parent.iterdir()) == [file]


def test_what_cannot_be_saved(cv, file):
    with pytest.raises(TypeError, match=r"save\(result, file\) takes"):
        jp.save(file, cv)
    with pytest.raises(TypeError, match="outside jit"):
        jax.eval_shape(lambda fit: jp.save(fit, file), cv.fit)
    with pytest.raises(TypeError, match="dtype is object"):
        jp.save(jp.Trace(object(), object()), file)
    with pytest.raises(TypeError, match="cannot be saved"):
        jp.save(with_model(cv.fit, classes=(datetime.time.min, datetime.time.max)), file)
    with pytest.raises(FileNotFoundError, match="no folder"):
        jp.save(cv, file / "inner")


@pytest.mark.parametrize("length", [0, 3, 1000, -1])
def test_a_truncated_file(file, length):
    file.write_bytes(VERSION_1.read_bytes()[:length])
    with pytest.raises(ValueError, match="truncated"):
        jp.load(file)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"header": None}, "not a file from jaxpen.save"),
        ({"header": "some text"}, "not a file from jaxpen.save"),
        ({"header": json.dumps({"format": "jaxpen", "version": 2})}, "version 2.*Upgrade"),
        ({"fit/coef": None}, "'fit/coef' is missing"),
        ({"fit/coef": np.array([{}])}, "allow_pickle=False"),
    ],
)
def test_foreign_newer_and_incomplete_files(tmp_path, changes, message):
    with np.load(VERSION_1) as archive:
        entries = dict(archive) | changes
    np.savez(tmp_path / "a.npz", **{key: each for key, each in entries.items() if each is not None})
    with pytest.raises(ValueError, match=message):
        jp.load(tmp_path / "a.npz")


def test_version_1_still_opens():
    cv = jp.load(VERSION_1)
    X = pd.DataFrame({"age": [-2.0, 1.5], "area": ["north", "south"], "band": [1, 2]})
    assert cv.fit.names == ["age", "area=north", "area=south", "band=1", "band=2"]
    assert cv.fit.status == "converged" and cv.metric == "deviance" and len(cv.path) == 5
    np.testing.assert_allclose(cv.fit.predict(X, scale="link"), [-3.263089045, 3.441122101])
    assert list(cv.fit.predict(X, scale="class")) == ["no", "yes"]
