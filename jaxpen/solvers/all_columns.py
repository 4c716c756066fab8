"""Pivoting on every column at once."""

from jaxpen.least_squares import LeastSquares
from jaxpen.numerics.batching import over_lanes
from jaxpen.numerics.control_flow import cond, while_loop
from jaxpen.solvers import active_set
from jaxpen.solvers.active_set import ActiveSet
from jaxpen.solvers.progress import Progress


def finish_exactly(problem: LeastSquares, progress: Progress) -> Progress:
    """Solve every pending lambda by active-set steps on the whole Gram matrix."""

    def next_lam(state: tuple[Progress, ActiveSet]) -> tuple[Progress, ActiveSet]:
        progress, active = state
        index = progress.next_index
        budget = progress.steps_left(index)
        lam = progress.lams[index]
        active, correlation, steps = active_set.finish(problem, lam, active, budget)
        excess = problem.penalty.times(lam).excess(active.coef, correlation)
        return progress.record(index, active.coef, excess, steps, done=True), active

    def finish(progress: Progress) -> Progress:
        active = active_set.begin(problem, progress.lams[progress.next_index], progress.start)
        return while_loop(lambda state: state[0].pending.any(), next_lam, (progress, active))[0]

    finished: Progress = cond(
        over_lanes(progress.pending.any()), finish, lambda same: same, progress
    )
    return finished
