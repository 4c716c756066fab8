"""X that is brought to the working precision a tile at a time, and never as a whole."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxpen.matrices.matrix import Matrix
from jaxpen.matrices.store import Step, Store
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.compiling import compiled
from jaxpen.numerics.context import with_tracing_context
from jaxpen.numerics.control_flow import cond, fori_loop
from jaxpen.numerics.memory import require_memory
from jaxpen.numerics.products import dot, inner
from jaxpen.numerics.pytrees import pytree
from jaxpen.numerics.rounding import epsilon, positive_or_one
from jaxpen.numerics.windows import Span

_GATHERED_ENTRIES = 2**22
_FEW = 16  # Gathering one column in so many costs about as much as a pass.


class Survey(NamedTuple):
    """The columns' moments under the call's own weights, which it asks for several times."""

    weights: Array
    mean: Array
    variance: Array


@pytree
class Widened(Matrix):
    """`store - origin`. A pass is what costs, so each operation takes one at most."""

    store: Store
    origin: Array
    survey: Survey | None = None

    @staticmethod
    def surveyed(store: Store, weights: Array, is_centred: bool) -> Widened:
        """After one pass, which finds the origin too."""
        return Widened(store, *_survey(is_centred, store, weights))

    @property
    def shape(self) -> tuple[int, int]:
        return self.store.shape

    @property
    def nbytes(self) -> int:
        return self.store.nbytes

    @property
    def gathers_slowly(self) -> bool:
        return self.store.gathers_slowly

    def columns(self, index: Array) -> Array:
        n, itemsize = self.shape[0], self.origin.dtype.itemsize
        require_memory(len(index) * n * itemsize, f"Widening {len(index):,} columns of {n:,} rows")
        origin = self.origin.at[index].get(mode="clip")
        return self.store.columns(index).astype(origin.dtype) - origin[:, None]

    def rows(self, top: Array, height: int) -> Array:
        return self.store.rows(top, height).astype(self.origin.dtype) - self.origin

    def correlate(self, residual: Array) -> Array:
        def add(total: Array, tile: Array, rows: Span, columns: Span) -> Array:
            return columns.add(total, dot(rows.only_new(rows.take(residual)), tile))

        return self.fold(add, jnp.zeros((*residual.shape[:-1], self.shape[1]), self.origin.dtype))

    def combine(self, coef: Array) -> Array:
        n, p = self.shape
        return _combine(self, coef) if p > n else _combine_all(self, coef)

    def moments(self, weights: Array) -> tuple[Array, Array]:
        return _moments(self, weights)

    def fold[State](self, step: Step[State], state: State) -> State:
        def widen(state: State, tile: Array, rows: Span, columns: Span) -> State:
            widened = tile.astype(self.origin.dtype) - columns.take(self.origin)
            return step(state, widened, rows, columns)

        return self.store.fold(widen, state)


def _combine_all(X: Widened, coef: Array) -> Array:
    def add(total: Array, tile: Array, rows: Span, columns: Span) -> Array:
        return rows.add(total, inner(columns.only_new(columns.take(coef)), tile))

    return X.fold(add, jnp.zeros((*coef.shape[:-1], X.shape[0]), X.origin.dtype))


@jax.custom_jvp
def _combine(X: Widened, coef: Array) -> Array:
    """Sparse coefficients need only their own columns."""
    n, p = X.shape
    is_used = over_lanes(jnp.any(coef.reshape(-1, p) != 0, axis=0))
    is_used = lax.optimization_barrier(is_used)  # XLA is slow to fold a constant through `nonzero`.
    width = min(max(_GATHERED_ENTRIES // n, 1), max(p // _FEW, 1))

    def from_used() -> Array:
        (used,) = jnp.nonzero(is_used, size=p // _FEW + width, fill_value=p)

        def add(index: Array, total: Array) -> Array:
            chosen = lax.dynamic_slice_in_dim(used, index * width, width)
            own = coef.at[..., chosen].get(mode="fill", fill_value=0)
            return total + dot(own, X.columns(chosen))

        zero = jnp.zeros((*coef.shape[:-1], n), X.origin.dtype)
        total: Array = fori_loop(0, -(-is_used.sum() // width), add, zero)
        return total

    fitted: Array = cond(is_used.sum() <= p // _FEW, from_used, lambda: _combine_all(X, coef))
    return fitted


@_combine.defjvp
@with_tracing_context
def _combine_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """A coefficient that is zero can still move. X cannot."""
    return _combine(*primals), _combine_all(primals[0], tangents[1])


@compiled(0)
def _survey(is_centred: bool, store: Store, weights: Array) -> tuple[Array, Survey]:
    shares = lax.stop_gradient(weights / weights.sum())
    zero = jnp.zeros(store.shape[1], shares.dtype)
    anchor, mean, variance = _running_moments(Widened(store, zero), shares)
    origin = jnp.nan_to_num(anchor + mean) if is_centred else zero
    return origin, Survey(shares, (anchor - origin) + mean, variance)


@jax.custom_jvp
def _moments(X: Widened, weights: Array) -> tuple[Array, Array]:
    def measure() -> tuple[Array, Array]:
        anchor, mean, variance = _running_moments(X, weights)
        return anchor + mean, variance

    if (known := X.survey) is None:
        return measure()
    is_new = jnp.any(~(jnp.abs(weights - known.weights) <= 4 * epsilon(weights) * weights))
    found: tuple[Array, Array] = cond(
        over_lanes(is_new), measure, lambda: (known.mean, known.variance)
    )
    return found


@_moments.defjvp
@with_tracing_context
def _moments_jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
    X, move = primals[0], tangents[1]
    mean, variance = _moments(*primals)

    def add(totals: Array, tile: Array, rows: Span, columns: Span) -> Array:
        centred, own = tile - columns.take(mean), rows.only_new(rows.take(move))
        return columns.add(totals, jnp.stack([dot(own, centred), dot(own, centred**2)]))

    mean_move, variance_move = X.fold(add, jnp.zeros((2, len(mean)), mean.dtype))
    return (mean, variance), (mean_move, jnp.where(variance == 0, 0, variance_move))


def _running_moments(X: Widened, weights: Array) -> tuple[Array, Array, Array]:
    """A row of X, the mean's distance from it, and the variance.

    Measuring from a row gives a constant column a variance of exactly zero. The tiles' moments are
    merged by the update of Chan, Golub and LeVeque, which subtracts no large sums.
    """

    def merge(state: Array, tile: Array, rows: Span, columns: Span) -> Array:
        own = rows.only_new(rows.take(weights))
        own_total = own.sum()
        # Picking the row by its index would be fused into the next loop, and slow it tenfold.
        heaviest = dot(jax.nn.one_hot(jnp.argmax(own), len(own), dtype=own.dtype), tile)
        shifted = tile - heaviest
        own_mean = dot(own, shifted) / positive_or_one(own_total)
        own_scatter = dot(own, shifted**2) - own_total * own_mean**2

        total, anchor, mean, scatter = columns.take(state)
        anchor = jnp.where(total > 0, anchor, heaviest)
        share = own_total / positive_or_one(total + own_total)
        gap = (heaviest - anchor) + (own_mean - mean)
        scatter += own_scatter
        merged = (total + own_total, anchor, mean + share * gap, scatter + total * share * gap**2)
        return columns.put(state, jnp.stack(merged))

    _, anchor, mean, variance = X.fold(merge, jnp.zeros((4, X.shape[1]), weights.dtype))
    return anchor, mean, variance
