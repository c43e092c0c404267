"""The Python side of the network: settings, names and times, and tables of results."""
