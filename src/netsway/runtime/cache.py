"""Where compiled kernels are kept."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba.core.caching import FunctionCache

from netsway.runtime.loading import MachineCode
from netsway.runtime.source import FINGERPRINT

_CUT_SHORT = EOFError, UnpicklingError  # As a power cut leaves a file. It is then made anew.


class KernelCache(FunctionCache):
    _impl_class = MachineCode
    before_loading: Callable[[], None] | None = None  # Waits for a process that is filling it.

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba stamps a kernel with its own file alone, yet compiles its callees into it.
        index = self._cache_file
        # The version is checked first, before types that may be gone are unpickled.
        index._version = index._version, FINGERPRINT

    def is_empty(self) -> bool:
        """Whether the kernel was never compiled from this source."""
        with suppress(*_CUT_SHORT):
            return not self._cache_file._load_index()
        return True

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load machine code. numba would first import its whole compiler, and SciPy's LAPACK."""
        if self.before_loading is not None:
            self.before_loading()
        with self._guard_against_spurious_io_errors(), suppress(*_CUT_SHORT):
            return self._load_overload(sig, target_context)

    def _save_overload(self, sig: Any, data: Any) -> None:
        """Clear out older files first. numba reuses their names, and writes the index before the
        code, so a process that looked or was stopped in between would pair new with old.
        """
        if self.is_empty():
            for old in Path(self.cache_path).glob(f"{self._impl.filename_base}.*nb[ic]"):
                old.unlink(missing_ok=True)
        super()._save_overload(sig, data)
