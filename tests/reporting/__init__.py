"""Tables, plots and files."""
