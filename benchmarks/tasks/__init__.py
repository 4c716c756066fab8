"""The kinds of work that are timed. Each task holds its data and scores an answer."""
