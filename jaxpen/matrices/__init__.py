"""The ways to store X. Each offers the same few operations, so no solver knows which it has."""
