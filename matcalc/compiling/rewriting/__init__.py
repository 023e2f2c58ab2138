"""Rewrites from term to term that keep the value and change how it is computed."""
