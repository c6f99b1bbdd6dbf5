"""What the kernels are made of: numba settings, SIMD lanes, small linear algebra, threads."""
