"""The rule book: loading it, matching its patterns, and checking them."""
