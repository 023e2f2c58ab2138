"""Syntax trees to sketches: what each name, operator and function means, given the shapes."""
