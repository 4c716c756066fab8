"""One of two processes, each of which holds half of the rows. It saves what it finds."""

import sys

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import jaxpen as jp

OPTIONS = {"standardize": True, "folds": 3, "n_lams": 5}


def whole_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8)) + 5
    return X, X[:, 0] - X[:, 1] + rng.normal(size=600), rng.uniform(0.5, 2, size=600)


def main(process, port, file):
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)
    jax.config.update("jax_platforms", "cpu")
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=process,
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    by_rows = NamedSharding(jax.make_mesh((2,), ("rows",), (AxisType.Auto,)), PartitionSpec("rows"))

    def spread(values):
        return jax.make_array_from_process_local_data(by_rows, np.split(values, 2)[process])

    X, y, weights = whole_data()
    result = jp.cv(spread(X), spread(y), weights=spread(weights), **OPTIONS)
    (own_predictions,) = result.fit.predict(spread(X)).addressable_shards
    X[450, 3] = np.nan
    message = ""
    try:
        jp.lam_max(spread(X), spread(y))
    except ValueError as error:
        message = str(error)
    found = {"mean": result.mean, "coef": result.fit.coef, "predictions": own_predictions.data}
    np.savez(file, message=message, **found)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
