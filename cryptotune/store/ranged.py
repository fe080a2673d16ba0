"""A remote file that fetches only the bytes that are read."""

import io
import os
from collections.abc import Callable


class RangedFile(io.BufferedIOBase):
    """`tail` is the file's end, already at hand. `fetch(start, end)` gets any other part."""

    def __init__(self, size: int, tail: bytes, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._tail, self._fetch = size, tail, fetch
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        if origins[whence] + offset < 0:
            raise OSError("Cannot seek before the start of a file.")
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start, known = self._position, self._size - len(self._tail)
        end = self._size if size is None or size < 0 else min(start + size, self._size)
        if start >= end:
            return b""
        data = self._fetch(start, min(end, known)) if start < known else b""
        self._position = end
        return data + self._tail[max(start - known, 0) : max(end - known, 0)]
