"""Terms to SymPy expressions and back. Only `folding` and `originals` load without SymPy."""
