"""Simplification for people: to a normal form, on to the shortest form, and back to the user's spelling."""
