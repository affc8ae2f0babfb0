"""Starting servers to see their tools."""
