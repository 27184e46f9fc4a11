"""How a recurrence is scanned: on the CPU through Numba, and in PyTorch, Triton and JAX."""
