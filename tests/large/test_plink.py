"""The adapter for PLINK files that the docs show."""

import re
from pathlib import Path

import numpy as np
import pytest
from bed_reader import open_bed, to_bed

import jaxpen as jp
from tests.assertions import assert_close
from tests.large.sources import LAMS, SAME, WIDE, Counting, assert_same_fits, densely, genotypes

X, y, weights = genotypes(WIDE)
IS_MISSING = np.random.default_rng(3).random(WIDE) < 0.05


@pytest.fixture
def bed_file(tmp_path):
    to_bed(tmp_path / "study.bed", np.where(IS_MISSING, np.nan, X))
    return tmp_path / "study.bed"


def documented_adapter():
    page = (Path(__file__).parents[2] / "docs" / "large-data.md").read_text()
    names = {}
    exec(re.search(r"### PLINK.*?```python(.*?)```", page, re.DOTALL)[1], names)
    return names["Genotypes"]


def test_missing_genotypes_are_filled_in(bed_file):
    source = documented_adapter()(bed_file)
    filled = np.where(IS_MISSING, X.mean(axis=0, where=~IS_MISSING).round(), X)
    options = {"weights": weights, "standardize": True}
    expected = densely(jp.path, filled, y, LAMS, **options)
    assert_same_fits(jp.path(source, y, LAMS, **options), expected)
    assert_close(expected.predict(source), densely(expected.predict, filled), SAME)


def test_a_missing_genotype_that_is_left_in_is_named(bed_file):
    column, row = np.argwhere(IS_MISSING.T)[0]
    source = Counting(open_bed(bed_file).read(np.s_[:, column : column + 1], dtype="float64"))
    with pytest.raises(ValueError, match=f"NaN at row {row}, column 0"):
        jp.fit(source, y, 0.1)
