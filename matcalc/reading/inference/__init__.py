"""The kinds and sizes of undeclared names."""
