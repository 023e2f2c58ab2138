"""Derivatives by the method of differentials: push d inwards, bring it to the right, and read off."""
