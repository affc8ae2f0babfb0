class IndexingError(Exception):
    """A failure whose message tells the user the cause and the next step."""


class DamagedIndex(IndexingError):
    """Indexing again mends it."""


class DecodingLimit(IndexingError):
    """A message unpacks further than we follow, so what it carries is unknown: refuse it."""
