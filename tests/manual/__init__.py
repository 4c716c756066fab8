"""The manual, the notebooks and the installed package, used as a newcomer would."""
