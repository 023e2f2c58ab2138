"""Closed-form optima: solve the stationary conditions, then prove which kind of point they give."""
