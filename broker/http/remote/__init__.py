"""A remote server, made to look like a local one."""
