"""Parsing, the symbol graph, span selection and the content gate."""
