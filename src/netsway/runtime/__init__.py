"""Threads, Dask, memory, compiled kernels and safe writing."""
