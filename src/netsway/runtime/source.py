"""A fingerprint of the package's whole source, taken once, when this module is loaded."""

import hashlib
from pathlib import Path


def _fingerprint(package: Path) -> str:
    """Hash the files' names and text, alike on every system."""
    digest, start = hashlib.sha256(), len(package.as_posix())
    for name, path in sorted((path.as_posix()[start:], path) for path in package.rglob("*.py")):
        if path.stem.isidentifier():  # Not an editor's lock file.
            digest.update(name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


FINGERPRINT = _fingerprint(Path(__file__).parents[1])
