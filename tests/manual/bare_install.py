"""What `.ci/check-install` runs, in an environment that has jaxpen and none of its extras."""

import importlib
import sys
import warnings
from pathlib import Path


def assert_says_how_to_install(package, use):
    try:
        use()
    except ImportError as error:
        assert f"pip install {package}" in str(error), error
    else:
        raise AssertionError(f"{package} is installed, so this environment is not bare.")


def main():
    warnings.simplefilter("error")
    import numpy as np

    import jaxpen as jp

    folder = Path(jp.__file__).parent
    assert folder.is_relative_to(sys.prefix), f"jaxpen comes from {folder}"
    assert (folder / "py.typed").exists()

    X, noise = np.split(np.random.default_rng(0).normal(size=(100, 21)), [20], axis=1)
    y = 2 * X[:, 0] + 0.1 * noise[:, 0]
    result = jp.cv(X, y)
    assert result.converged
    assert abs(result.fit.coef[0] - 2) < 0.1
    assert "x0" in str(result.summary())

    assert_says_how_to_install("matplotlib", result.plot)
    assert_says_how_to_install("scikit-learn", lambda: importlib.import_module("jaxpen.sklearn"))
    print(f"jaxpen {jp.__version__} works without extras: {result}")


if __name__ == "__main__":
    main()
