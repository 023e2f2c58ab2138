"""Checking people's own working, and two ways to see that a derivative is right."""
