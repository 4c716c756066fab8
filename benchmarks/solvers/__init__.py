"""The solvers, each adapted by a module that is imported only in that solver's own process.

An adapter has a function `(task, tol) -> answer` named after each `Task.kind` it supports;
where it has none, the task is solved as a loop over its `path` or `glm_path`. `tol=None` asks
for the library's default tolerance and iteration limits. An adapter may also define:

- `warm_up(task)`, which runs once, untimed;
- `clock()` and `process_id()`, if the work happens in another process.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Solver:
    name: str
    module: str
    ladder: tuple[float, ...] = ()  # tolerances, loosest first; empty to run only the defaults
    column_order: bool = False
    traced: bool = False  # JAX compiles during the first call at each tolerance
    function: str | None = None  # replaces `Task.kind`

    @property
    def is_peer(self) -> bool:
        return not self.module.startswith("jaxpen")


def decades(loosest: int, tightest: int) -> tuple[float, ...]:
    return tuple(float(f"1e{power}") for power in range(loosest, tightest - 1, -1))


# scikit-learn stops on the same duality gap, but 5e-7 in its units is 1e-6 in ours.
SKLEARN_LADDER = (*decades(-4, -6), 5e-7, *decades(-7, -12))

SOLVERS = {
    solver.name: solver
    for solver in [
        Solver("jaxpen", "jaxpen", traced=True),
        Solver("jaxpen-fit", "jaxpen", traced=True, function="gradient_fit_alone"),
        Solver("jaxpen-vmap", "jaxpen", traced=True, function="problems_under_vmap"),
        Solver("jaxpen-jax", "jaxpen_interfaces", traced=True, function="with_jax_arrays"),
        Solver("jaxpen-jit", "jaxpen_interfaces", traced=True, function="under_jit"),
        Solver("jaxpen-sklearn", "jaxpen_interfaces", traced=True, function="as_estimator"),
        Solver("lars", "lars", column_order=True),
        Solver("glmnet", "glmnet", decades(-7, -22), column_order=True),
        Solver("adelie", "adelie", decades(-7, -22), column_order=True),
        Solver("sklearn", "sklearn", SKLEARN_LADDER, column_order=True),
        Solver("celer", "celer", decades(-4, -15), column_order=True),
        Solver("skglm", "skglm", decades(-4, -10), column_order=True),
        Solver("glum", "glum", decades(-4, -10), column_order=True),
        Solver("jaxopt", "jaxopt", decades(-2, -10), traced=True),
    ]
}
