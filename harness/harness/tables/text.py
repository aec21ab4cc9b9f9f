"""A file's bytes, and the text that they spell."""

import gzip
import io
import json
import re
import zlib
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError, nearest
from harness.tables.limits import check_bytes

_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_USUAL = (
    "cp1252 (Western European), cp1250 (Central European), cp1251 (Cyrillic), gb18030 or big5 (Chinese), "
    "cp932 (Japanese), cp949 (Korean)"
)


def read_text(path: str | Path, limit: int | None = None, encoding: str | None = None) -> str:
    """A text file, gzipped or not, with every line end as a newline. It is decoded as in `decode`."""
    text = decode(read_bytes(Path(path), limit), Path(path).name, encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """A file's contents, unpacked if it is gzipped."""
    data = io.BytesIO()
    try:
        check_bytes(path.stat().st_size, path.name, limit)
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while chunk := stream.read(1 << 20):
                data.write(chunk)
                check_bytes(data.tell(), path.name, limit)
    except FileNotFoundError:
        raise no_such_file(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    return data.getvalue()


def no_such_file(path: Path) -> InputError:
    """Names the nearest path, whether the file's name or a folder's is misspelt."""
    missing = path
    with suppress(OSError):
        while not missing.parent.exists():
            missing = missing.parent
        if guess := nearest(missing.name, (each.name for each in missing.parent.iterdir())):
            meant = missing.parent / guess / path.relative_to(missing)
            if meant.exists():
                return InputError(f'There is no file {path}. Did you mean "{meant}"?')
    return InputError(f"There is no file {path}. Check the path.")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Unicode text, or else text in the encoding that the user named. No encoding is ever guessed."""
    codec: str = json.detect_encoding(data)  # UTF-8, -16 or -32, with or without a byte-order mark.
    start = data[:4096].decode(codec, "ignore")
    if len(_CONTROL.findall(start)) > len(start) / 8:
        raise InputError(f"{name} is not text. Save it as UTF-8.")
    try:
        if encoding and codec == "utf-8" and not _is_utf8(data, name, encoding):
            codec = encoding
        return data.decode(codec)
    except LookupError:
        raise InputError(f'Unknown encoding "{encoding}". Give --encoding one such as {_USUAL}.') from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name} line {line} is damaged or in another encoding than {encoding or 'UTF-8'}. "
            f'Save it as "CSV UTF-8" or .xlsx, or name its encoding with --encoding: {_USUAL}.'
        ) from None


def _is_utf8(data: bytes, name: str, encoding: str) -> bool:
    """One --encoding covers all of a command's files, and must not garble those among them that are UTF-8.

    A file that spells as many characters in either is refused: 谢谢 in GBK has the bytes of лл in UTF-8.
    """
    if data.isascii():
        return b"\x1b$" not in data  # With this escape, ISO-2022 writes Japanese or Korean in ASCII's bytes.
    try:
        text = data.decode()
    except UnicodeError:
        return False
    with suppress(UnicodeError):
        named = data.decode(encoding)
        if len(named) == len(text) and named != text and not STARTS_AS_JSON.match(text):
            at = next(at for at, character in enumerate(text) if character != named[at])
            near = slice(max(0, at - 5), at + 6)
            raise InputError(
                f"{name} reads as {text[near]!r} in UTF-8 and as {named[near]!r} in {encoding}. "
                'Save it as "CSV UTF-8", which marks its encoding, or as .xlsx or .jsonl.'
            )
    return True
