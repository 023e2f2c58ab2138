"""Plain numerical evaluation: the checker that everything else is held to."""
