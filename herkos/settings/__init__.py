"""The settings of `serve`: their schema, and their two spellings as flags and as a file."""
