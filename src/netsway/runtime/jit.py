"""The decorators of every compiled kernel. Kernels are cached, and release the GIL."""

from numba import njit

kernel = njit(
    cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy"
)
inlined = njit(inline="always")
exact_kernel = njit(cache=True, nogil=True)  # Rounds as written, and raises on a division by 0.
