"""The algorithms, one to a file. `choose` puts them in order."""
