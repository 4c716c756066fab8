"""Proximal steps as optax transformations, for the solvers and for users alike."""
