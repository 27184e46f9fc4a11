"""CUDA tensors, through Triton kernels whose source is traced from the recurrences."""
