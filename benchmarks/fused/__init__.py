"""Right and wrong fused kernels, and how several checks judge them."""
