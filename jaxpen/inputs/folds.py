"""Folds, in any form that users have them, as the rows that each one holds out and trains on."""

import heapq
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from jaxpen.inputs.labels import read_labels
from jaxpen.inputs.shapes import read_choice, read_count
from jaxpen.numerics.meshes import to_host
from jaxpen.numerics.pytrees import is_traced

Folds = Any
"""A count, fold labels, a scikit-learn splitter, (train, test) index pairs, "loo" or "alo"."""


class Splits(NamedTuple):
    held_out: Any
    """(F, m) row numbers, filled up with n."""
    training: np.ndarray | None
    """(F, n), how often each row is trained on. None means all that are not held out."""


def read_folds(folds: Folds, groups: Any, y: Any, seed: int, stratify: bool) -> Splits:
    n = len(y)
    if folds is None:
        raise ValueError('folds must be a count, labels, a splitter, "loo" or "alo", not None.')
    if is_traced((folds, groups)):
        raise TypeError(
            "folds and groups set array shapes. Close over them instead of tracing them."
        )
    group_codes = None if groups is None else read_labels("groups", groups, n)
    if isinstance(folds, str):
        read_choice("folds", folds, ("loo", "alo"))
        if folds == "alo" and groups is not None:
            raise ValueError('"alo" leaves out single rows. With groups, use "loo" or a count.')
        return _from_labels(np.arange(n) if group_codes is None else group_codes)
    if isinstance(folds, Integral | float):
        units = np.arange(n) if group_codes is None else group_codes
        is_stratified = stratify and groups is None and y.ndim == 1 and not is_traced(y)
        strata = to_host(y) if is_stratified else np.zeros(units.max() + 1)
        return _from_labels(_deal(units, strata, read_count("folds", folds, least=2), seed))

    if hasattr(folds, "split"):
        stratify_by = None if is_traced(y) else to_host(y)
        splits = _from_pairs(
            folds.split(np.zeros((n, 1)), stratify_by, _get_splitter_groups(groups, group_codes)), n
        )
    elif isinstance(folds, list | tuple) and _are_pairs(folds):
        splits = _from_pairs(folds, n)
    else:
        splits = _from_labels(read_labels("folds", folds, n))
    if group_codes is not None:
        _require_whole_groups(splits, group_codes, groups)
    return splits


def _get_splitter_groups(groups: Any, codes: np.ndarray | None) -> Any:
    """scikit-learn's splitters accept only numbers and strings, so other labels become codes."""
    is_accepted = groups is None or isinstance(next(iter(groups)), str | Real)
    return groups if is_accepted else codes


def _are_pairs(folds: list[Any] | tuple[Any, ...]) -> bool:
    return len(folds) > 0 and isinstance(folds[0], tuple | list) and np.ndim(folds[0][0]) > 0


def _deal(units: np.ndarray, strata: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Give each group or row, in random order but large ones first, to the smallest fold."""
    sizes = np.bincount(units)
    if n_folds > len(sizes):
        kind = "rows" if len(sizes) == len(units) else "groups"
        raise ValueError(f"folds is {n_folds}, but there are only {len(sizes)} {kind}.")
    order = np.random.default_rng(seed).permutation(len(sizes))
    fold_of = np.empty(len(sizes), int)
    if sizes.min() == sizes.max():
        fold_of[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(sizes)) % n_folds
        return fold_of[units]
    loads = [(0, fold) for fold in range(n_folds)]
    for unit in order[np.argsort(-sizes[order], kind="stable")]:
        load, fold_of[unit] = loads[0]
        heapq.heapreplace(loads, (load + sizes[unit], loads[0][1]))
    return fold_of[units]


def _from_labels(codes: np.ndarray) -> Splits:
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError("Cross-validation needs at least two folds, but all rows are in one.")
    held_out = np.full((len(sizes), sizes.max()), len(codes))
    held_out[np.arange(sizes.max()) < sizes[:, None]] = np.argsort(codes, kind="stable")
    return Splits(held_out, None)


def _from_pairs(pairs: Iterable[tuple[Any, Any]], n: int) -> Splits:
    rows = np.arange(n)
    try:
        chosen = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in pairs]
    except IndexError as error:
        raise ValueError(f"folds must hold row numbers or masks for {n} rows: {error}") from None
    if not chosen:
        raise ValueError("folds is empty.")
    held_out = np.full((len(chosen), max(len(test) for _, test in chosen)), n)
    for fold, (_, test) in enumerate(chosen):
        held_out[fold, : len(test)] = test
    training = np.stack([np.bincount(train, minlength=n) for train, _ in chosen])
    return Splits(held_out, training.astype(np.min_scalar_type(training.max())))


def _require_whole_groups(splits: Splits, codes: np.ndarray, groups: Any) -> None:
    for fold, rows in enumerate(splits.held_out):
        rows = rows[rows < len(codes)]
        trains = (
            np.delete(codes, rows) if splits.training is None else codes[splits.training[fold] > 0]
        )
        leaks = np.isin(codes[rows], trains)
        if leaks.any():
            group = list(groups)[rows[leaks.argmax()]]
            raise ValueError(f"folds both trains on and holds out group {group}, in fold {fold}.")
