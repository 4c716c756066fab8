"""Building blocks that know nothing about regression."""
