"""Keep pandas from loading pyarrow, which takes 34 MB, for a job that has no use for it.

The job then runs as it does where that extra is not installed. Only a command may do this, since
it owns its process.
"""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from netsway.cli.flags import flag_values

# Arrow reads a column of words twice as fast, which repays its loading from about this size.
LONG_BYTES = 8_000_000
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".graphml")
# With these flags, a cluster or a browser sends data that the command line does not show.
CONNECTIONS = ("scheduler", "port")


def hide_unneeded_pyarrow(inputs: Mapping[str, object]) -> None:
    """Make pyarrow look absent, unless the flags `inputs` may need it, or pandas has seen it."""
    if "pandas" not in sys.modules and not may_need_pyarrow(inputs):
        sys.modules.setdefault("pyarrow", None)  # type: ignore[arg-type]


def may_need_pyarrow(inputs: Mapping[str, object]) -> bool:
    """Return False only if every file that the flags name is short, plain text."""
    if any(inputs.get(name) is not None for name in CONNECTIONS):
        return True
    values = flag_values(inputs)
    files = [v for v in values if isinstance(v, Path) or (isinstance(v, str) and os.path.isfile(v))]
    return not all(_is_short_text(Path(os.path.expanduser(file))) for file in files)


def _is_short_text(path: Path) -> bool:
    """A pipe is left unread. Zeros give away Parquet or an archive under the name of a text."""
    if path.suffix.lower() not in TEXT_SUFFIXES or not os.path.isfile(path):
        return False
    if not os.access(path, os.R_OK) or path.stat().st_size >= LONG_BYTES:
        return False
    with path.open("rb") as stream:
        return b"\0" not in stream.read(1 << 16)
