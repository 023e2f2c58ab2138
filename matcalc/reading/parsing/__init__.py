"""Text to syntax trees: by one grammar for mathematics, and by Python's own parser for array code."""
