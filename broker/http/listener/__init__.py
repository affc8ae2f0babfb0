"""An HTTP endpoint whose clients are made to look like local ones."""
