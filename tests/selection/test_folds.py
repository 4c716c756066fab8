"""Counts, labels, groups and splitters."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, RepeatedKFold, TimeSeriesSplit

from tests.problems import RIDGE, TALL, plain
from tests.selection import refits
from tests.selection.checks import assert_matches, cv
from tests.selection.refits import LAMS

PROBLEM = plain(TALL)
GROUPS = np.random.default_rng(0).permutation(np.arange(40) // 4)


def dealt_pairs(**options):
    """Recover the folds: with no column selected, a prediction is its fold's training mean."""
    predictions = cv(PROBLEM, 1e3 * LAMS, **options).predictions
    return refits.pairs_of(predictions.round(10))


def test_a_count_deals_equal_folds_by_the_seed():
    pairs = dealt_pairs(folds=5, seed=1)
    assert [len(test) for _, test in pairs] == [8] * 5
    assert_matches(cv(PROBLEM, folds=5, seed=1), refits.cross_validate(PROBLEM, pairs))
    assert not np.array_equal(pairs[0][1], dealt_pairs(folds=5, seed=2)[0][1])


def test_a_group_stays_in_one_fold():
    pairs = dealt_pairs(folds=5, groups=GROUPS)
    assert len(pairs) == 5
    for train, test in pairs:
        assert set(GROUPS[train]).isdisjoint(GROUPS[test])


def test_loo_with_groups_leaves_out_one_group_at_a_time():
    problem = PROBLEM.replace(rho=RIDGE)
    result = cv(problem, folds="loo", groups=refits.labels(problem))
    assert_matches(result, refits.cross_validate(problem))


def test_text_labels_and_unequal_folds():
    folds = np.repeat(list("edcba"), [3, 5, 8, 10, 14])
    expected = refits.cross_validate(PROBLEM, refits.pairs_of(folds))
    assert_matches(cv(PROBLEM, folds=list(folds)), expected)


@pytest.mark.parametrize(
    ("splitter", "groups"),
    [
        pytest.param(TimeSeriesSplit(3, test_size=8, gap=2), None, id="time_series"),
        pytest.param(RepeatedKFold(n_splits=5, n_repeats=2, random_state=0), None, id="repeated"),
        pytest.param(GroupKFold(5), GROUPS, id="groups"),
    ],
)
def test_splitters(splitter, groups):
    expected = refits.cross_validate(PROBLEM, splitter.split(PROBLEM.X, groups=groups))
    assert_matches(cv(PROBLEM, folds=splitter, groups=groups), expected)


@pytest.mark.parametrize("container", [list, iter])
def test_index_pairs(container):
    pairs = refits.pairs_of(refits.labels(PROBLEM))
    assert_matches(cv(PROBLEM, folds=container(pairs)), refits.cross_validate(PROBLEM))
