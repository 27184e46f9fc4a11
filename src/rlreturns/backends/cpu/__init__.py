"""NumPy arrays, through SIMD kernels that Numba compiles from the recurrences for each layout."""
