"""Results on disk, as one `.npz` file without pickles."""
