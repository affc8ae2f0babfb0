"""Finding a repository's files, and the index file that describes them."""
