"""A file on its way to being read."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from netsway.data.limits import require_readable
from netsway.data.options import ReadOptions
from netsway.errors import Message, NetswayError, Option


@dataclass(frozen=True)
class File:
    """`path` is where the bytes are, and `origin` what the user calls them."""

    path: Path
    origin: str
    options: ReadOptions
    all_text: bool = False  # Parse no numbers in a text table.

    def require_memory(self, per_byte: float) -> None:
        """Refuse a file whose bytes, each taking this much once parsed, would not fit."""
        require_readable(per_byte * self.path.stat().st_size, self.origin)

    def encoding(self, content: bytes) -> tuple[str, tuple[Message, ...]]:
        """Return the encoding of the file's `content`, and a note if it is not Unicode."""
        from charset_normalizer import from_bytes

        if self.options.encoding is not None:
            try:
                return codecs.lookup(self.options.encoding).name, ()
            except LookupError:
                given = Option("encoding", self.options.encoding)
                raise NetswayError(
                    "{given} is not known. Give a name such as cp1250 or shift_jis.", given=given
                ) from None
        matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
        # Nearly any bytes are valid Windows text, so it must not win over valid Unicode.
        match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
        if match is None or content[:64].decode(match.encoding, "ignore").count("\0") > 1:
            raise NetswayError(
                "{origin} is not text in UTF-8, UTF-16 or Windows-1252. "
                "Name its encoding with {option}, or save it as CSV UTF-8.",
                "encoding",
                origin=self.origin,
                option=Option("encoding"),
            )
        note = Message(
            "Read the text as Windows-1252. If names look wrong, give {option}.",
            "encoding",
            option=Option("encoding"),
        )
        return match.encoding, (note,) * (match.encoding == "cp1252")

    def text(self) -> tuple[str, tuple[Message, ...]]:
        """Return the whole text, and a note if it is not Unicode."""
        encoding, notes = self.encoding(content := self.path.read_bytes())
        return content.decode(encoding).lstrip("\ufeff"), notes
