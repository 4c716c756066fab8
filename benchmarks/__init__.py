"""Time jaxpen beside other solvers, on the same problems and at equal accuracy.

The rules:

- Every solver gets the same lambdas and must reach a worst relative duality gap of 1e-6
  (1e-4 in float32), which the benchmark computes itself in NumPy.
- jaxpen runs at its defaults. Each peer gets the loosest tolerance on its ladder that is
  accurate enough, and X already centred and in the memory order it prefers.
- A time is the best of several warm calls, with host arrays in and out.
- Each solver has a fresh process, so its first call and its peak memory are its own.

To add a case, add an entry to `cases.py`. A new kind of work also needs a class in `tasks/`.
To add a solver, write a module in `solvers/` and list it in `solvers/__init__.py`.
"""
