"""Which values are allowed. The host and the compiled program apply the same rules."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from jaxpen.numerics.ranges import is_amount, is_finite, is_proportion


class Rule(NamedTuple):
    status: str
    allows: Callable[[Any], Any]
    wording: str


RULES = {
    "weights": Rule("bad_weights", is_amount, "finite and not negative"),
    "X": Rule("bad_X", is_finite, "finite"),
    "y": Rule("bad_y", is_finite, "finite"),
    "offset": Rule("bad_offset", is_finite, "finite"),
    "lam": Rule("bad_lam", is_amount, "finite and not negative"),
    "rho": Rule("bad_rho", is_proportion, "between 0 and 1"),
    "penalty_factor": Rule("bad_penalty_factor", lambda factor: factor >= 0, "zero or more"),
    "lower": Rule("bad_bounds", lambda lower: lower < math.inf, "finite or -inf"),
    "upper": Rule("bad_bounds", lambda upper: upper > -math.inf, "finite or inf"),
}
