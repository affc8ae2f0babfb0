"""The laptop's side: sending what is new in a log folder to a store."""
