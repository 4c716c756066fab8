"""Penalties: everything that a solver needs to know about the non-smooth term."""
