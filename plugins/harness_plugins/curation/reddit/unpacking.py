"""A dump's bytes, in chunks, whether it is plain or packed. As a script, it unpacks one to its output."""

import bz2
import gzip
import lzma
import mmap
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO, Any

from harness import InputError

_CHUNK = 1 << 18
_WINDOW_LOG = 31
# Matches reach all over the window, and each page that was handed back costs a fault.
_RESIDENT_WINDOW = 480 << 20
_DISK_RESERVE = 64 << 20
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# The second starts a skippable frame, which pzstd writes first.
_ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")


def chunks_ahead(path: Path) -> Iterator[bytes]:
    """The same as `chunks`, unpacked by a second process while the caller works: it is a third of the job."""
    with path.open("rb") as file:
        packed = file.peek(6).startswith((*_ZSTD, *_OPENERS))
    if not packed:
        yield from chunks(path)
        return
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    with Popen(command, stdout=PIPE, stderr=PIPE, pipesize=4 * _CHUNK) as process:
        assert process.stdout and process.stderr
        while chunk := process.stdout.read(_CHUNK):
            yield chunk
        said = process.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode:
        raise InputError(said or f"Unpacking {path} was cut short. Run the command again.")


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        start = file.peek(6)
        if start.startswith(_ZSTD):
            yield from _zstd_chunks(file, path)
            return
        stream = next((opener(file) for mark, opener in _OPENERS.items() if start.startswith(mark)), file)
        try:
            while chunk := stream.read(_CHUNK):
                yield chunk
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise _damaged(path, str(error)) from None


def _zstd_chunks(file: IO[bytes], path: Path) -> Iterator[bytes]:
    """Pushshift packs with a 2 GiB window, which the usual decoder holds in memory.

    This one works in a mapped temporary file, and hands its pages back to the system as they pile up.
    Only libzstd's own interface lets the caller supply that memory.
    """
    import psutil
    from zstandard.backend_cffi import ffi, lib  # type: ignore[attr-defined]

    size, process, folder = (
        lib.ZSTD_estimateDStreamSize(1 << _WINDOW_LOG),
        psutil.Process(),
        _scratch_folder(),
    )
    with tempfile.TemporaryFile(dir=folder) as backing:
        backing.truncate(size)
        with mmap.mmap(backing.fileno(), size) as window, ffi.from_buffer(window) as workspace:
            decoder = lib.ZSTD_initStaticDStream(workspace, size)
            lib.ZSTD_DCtx_setParameter(decoder, lib.ZSTD_d_windowLogMax, _WINDOW_LOG)
            text = ffi.new("char[]", _CHUNK)
            ceiling, unfinished = process.memory_info().rss + _RESIDENT_WINDOW, 0
            while packed := file.read(_CHUNK):
                held = ffi.from_buffer(packed)
                source = ffi.new("ZSTD_inBuffer *", [held, len(packed), 0])
                # The decoder keeps a frame's last byte unread until it has given all of the frame's text.
                while source.pos < source.size:
                    # A full disk under a mapped file ends the process by a signal, with no message.
                    if shutil.disk_usage(folder).free < _DISK_RESERVE:
                        raise InputError(f"No space is left in {folder}. Set TMPDIR to a folder with room.")
                    target = ffi.new("ZSTD_outBuffer *", [text, _CHUNK, 0])
                    unfinished = lib.ZSTD_decompressStream(decoder, target, source)
                    if lib.ZSTD_isError(unfinished):
                        raise _damaged(path, ffi.string(lib.ZSTD_getErrorName(unfinished)).decode())
                    yield ffi.buffer(text, target.pos)[:]
                    if process.memory_info().rss > ceiling:
                        window.madvise(mmap.MADV_DONTNEED)
                        ceiling = process.memory_info().rss + _RESIDENT_WINDOW
    if unfinished:
        raise _damaged(path, "it ends too soon")


def _scratch_folder() -> str:
    """Where SQLite puts its temporary files too. /tmp is often held in memory."""
    return os.environ.get("TMPDIR") or "/var/tmp"


def _damaged(path: Path, why: str) -> InputError:
    return InputError(f"{path} is damaged or incomplete ({why}). Download it again.")


if __name__ == "__main__":
    try:
        sys.stdout.buffer.writelines(chunks(Path(sys.argv[1])))
    except InputError as error:
        sys.exit(str(error))
