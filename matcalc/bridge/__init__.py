"""Terms to SymPy expressions and back. Importing any module here imports SymPy."""
