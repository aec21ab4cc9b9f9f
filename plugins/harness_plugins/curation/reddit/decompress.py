"""A dump's bytes, in chunks, whether it is compressed or not.

As a script it decompresses one to stdout. It imports nothing of harness, so that the script starts quickly.
"""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO, Any

_CHUNK = 1 << 18
# Pushshift compresses with a 2 GiB window.
_MAX_WINDOW = 1 << 31
# At zstd's highest ratio this much input gives 128 MiB.
_ZSTD_INPUT = 1 << 12
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# The second starts a skippable frame, which pzstd writes first.
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")


class DamagedDumpError(Exception):
    """The message says what the decompressor found."""


def chunks_ahead(path: Path) -> Iterator[bytes]:
    """The same as `chunks`, from a second process, since decompression is a third of the work."""
    with path.open("rb") as file:
        packed = file.peek(6).startswith((*_ZSTD, *_OPENERS))
    if not packed:
        yield from chunks(path)
        return
    command = [sys.executable, "-P", __file__, str(path)]
    with Popen(command, stdout=PIPE, stderr=PIPE, pipesize=4 * _CHUNK) as process:
        assert process.stdout and process.stderr
        while chunk := process.stdout.read(_CHUNK):
            yield chunk
        said = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode and not said:
        raise ChildProcessError(f"Decompressing {path} was killed. It needs up to 2 GiB of free memory.")
    if process.returncode:
        raise DamagedDumpError(said)


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        start = file.peek(6)
        if start.startswith(_ZSTD):
            yield from _zstd_chunks(file)
            return
        stream = next((opener(file) for mark, opener in _OPENERS.items() if start.startswith(mark)), file)
        try:
            while chunk := stream.read(_CHUNK):
                yield chunk
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise DamagedDumpError(str(error)) from None


def _zstd_chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Frame by frame, because zstandard's `stream_reader` takes a truncated file for a whole one."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW)
    frame = decompressor.decompressobj()
    try:
        while packed := (frame.unused_data if frame.eof else b"") or file.read(_ZSTD_INPUT):
            if frame.eof:
                frame = decompressor.decompressobj()
            yield frame.decompress(packed)
    except zstandard.ZstdError as error:
        raise DamagedDumpError(str(error)) from None
    if not frame.eof:
        raise DamagedDumpError("it ends too soon")


if __name__ == "__main__":
    try:
        sys.stdout.buffer.writelines(chunks(Path(sys.argv[1])))
    except DamagedDumpError as error:
        sys.exit(str(error))
