"""The wiring of `herkos serve`: settings in, engines joined."""
