"""Reads a multipart upload. All of its files share one spool, so memory is bounded per request."""

import asyncio
import io
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from mien.core.errors import BadInput, TooLarge

IN_MEMORY = 2**23  # bytes; a larger request goes to disk, with a change of thread for each chunk
MOST_FILES, MOST_FIELDS, LONGEST_FIELD = 1000, 100, 2**14


@asynccontextmanager
async def new_spool() -> AsyncIterator[IO[bytes]]:
    with SpooledTemporaryFile(IN_MEMORY) as spool:
        try:
            yield spool
        finally:
            if spool.seek(0, io.SEEK_END) > IN_MEMORY:  # deleting a large file takes a while
                await asyncio.to_thread(spool.close)


class _Slice(io.RawIOBase):
    """One file's stretch of the spool."""

    def __init__(self, spool: IO[bytes], lock: threading.Lock, start: int, size: int) -> None:
        self._spool, self._lock, self._start, self._size = spool, lock, start, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        if (left := self._size - self._position) <= 0:
            return b""
        with self._lock:
            self._spool.seek(self._start + self._position)
            content = self._spool.read(left if size is None or size < 0 else min(size, left))
        self._position += len(content)
        return content


class _Parts:
    """The parser's callbacks."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._lock = spool, threading.Lock()
        self.fields: list[tuple[str, str | UploadFile]] = []
        self.files: list[tuple[str, str | UploadFile]] = []
        self.complete = False
        self.on_part_begin()

    def on_part_begin(self) -> None:
        self._header, self._value, self._text = b"", b"", b""
        self._options: dict[bytes, bytes] = {}
        self._start = self._spool.tell()

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._options = parse_options_header(self._value)[1]
        self._header, self._value = b"", b""

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if b"filename" in self._options:
            self._spool.write(memoryview(data)[start:end])
            return
        self._text += data[start:end]
        if len(self._text) > LONGEST_FIELD:
            raise BadInput(f"`{self._name}` is too long for text. Send a file with a file name.")

    def on_part_end(self) -> None:
        if (filename := self._options.get(b"filename")) is not None:
            size = self._spool.tell() - self._start
            file = cast(BinaryIO, _Slice(self._spool, self._lock, self._start, size))
            upload = UploadFile(file, size=size, filename=filename.decode(errors="replace"))
            self.files.append((self._name, upload))
        else:
            try:
                self.fields.append((self._name, self._text.decode()))
            except UnicodeDecodeError:
                raise BadInput(f"`{self._name}` is not UTF-8 text. Send it as UTF-8.") from None
        if len(self.files) > MOST_FILES or len(self.fields) > MOST_FIELDS:
            raise TooLarge(f"A request holds up to {MOST_FILES} files and {MOST_FIELDS} fields.")

    def on_end(self) -> None:
        self.complete = True

    @property
    def _name(self) -> str:
        return self._options.get(b"name", b"").decode(errors="replace")


async def read_form(content_type: str, chunks: AsyncIterator[bytes], spool: IO[bytes]) -> FormData:
    parts, received = _Parts(spool), 0
    callbacks = {name: getattr(parts, name) for name in vars(_Parts) if name.startswith("on_")}
    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        parser = MultipartParser(boundary, callbacks)  # type: ignore[arg-type]
        async for chunk in chunks:
            if (received := received + len(chunk)) > IN_MEMORY:
                await asyncio.to_thread(parser.write, chunk)
            else:
                parser.write(chunk)
    except FormParserError:
        parts.complete = False
    if not parts.complete:
        raise HTTPException(400, "The multipart body is damaged or cut off")
    return FormData(parts.fields + parts.files)
