"""Times compiled code beside JAX, PyTorch, PyTensor and the naive formula: python -m benchmarks.compiled"""
