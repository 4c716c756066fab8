"""A ridge path from products alone. Its systems differ by a shift, so they share their products."""

import jax.numpy as jnp
from jax import Array

from jaxpen.certificate import select_start
from jaxpen.designs.centred import Centred
from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.control_flow import while_loop
from jaxpen.numerics.rounding import positive_or_one
from jaxpen.solvers.faces import solve_by_faces
from jaxpen.solvers.lanczos import solve_shifted
from jaxpen.solvers.progress import Progress

_MOST_STEPS_FOR_EACH = 20  # Very uneven columns need more, and do better one lambda at a time.


def solve_shifted_ridge(problem: LeastSquares[Centred], progress: Progress) -> Progress:
    """Solve on the smaller side of X for all lambdas at once, and then polish each answer."""
    design, l2 = problem.design, problem.penalty.l2
    n, p = design.shape
    spread = (design.is_present & (l2 > 0)) / jnp.sqrt(positive_or_one(l2))

    def multiply(vector: Array) -> Array:
        if p > n:
            return design.combine(spread**2 * design.correlate(vector))
        return spread * problem.curvature(spread * vector)

    rhs = problem.target if p > n else spread * problem.moment
    budget = jnp.minimum(_MOST_STEPS_FOR_EACH * len(progress.lams), progress.max_iter)
    solutions = solve_shifted(multiply, rhs, positive_or_one(progress.lams), budget)

    def next_lam(progress: Progress) -> Progress:
        index = progress.next_index
        lam, solution = progress.lams[index], solutions[index]
        guess = spread**2 * design.correlate(solution) if p > n else spread * solution
        guess = select_start(problem, lam, jnp.zeros_like(guess), guess)
        end = solve_by_faces(problem, lam, guess, progress.steps_left(index))
        excess = problem.penalty.times(lam).excess(end.coef, end.correlation)
        return progress.record(index, end.coef, excess, jnp.maximum(end.steps, 1), done=True)

    return while_loop(lambda progress: progress.pending.any(), next_lam, progress)
