"""Design matrices: products with X, whatever its storage."""
