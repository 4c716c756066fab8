"""The host side: from what users pass to a checked `Problem`."""
