"""The calls that verified logs hold."""
