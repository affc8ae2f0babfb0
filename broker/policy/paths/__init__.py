"""Which arguments name a path, and which file a server may take each one for."""
