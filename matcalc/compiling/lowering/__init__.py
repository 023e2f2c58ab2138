"""From terms to a program, choosing among equal forms by their cost at the actual sizes."""
