"""`status` and `doctor`: what is wrapped, and whether it works."""
