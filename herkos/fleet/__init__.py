"""The wiring of `ship`, `export` and `--fleet`."""
