"""Putting herkos in front of the servers in a config, taking it out again, and checking on it."""
