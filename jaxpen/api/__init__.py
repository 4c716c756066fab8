"""The public functions: take the input, call the jitted core, report."""
