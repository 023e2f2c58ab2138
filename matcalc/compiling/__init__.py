"""Terms to code: `rewriting` for stability, `lowering` to one program, `backends` to print it."""
