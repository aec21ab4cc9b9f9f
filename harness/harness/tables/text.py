"""A file's bytes, and the text that they spell."""

import codecs
import gzip
import io
import re
import zlib
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError, nearest
from harness.tables.limits import check_bytes

# UTF-32's mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_HAN = "[\u4e00-\u9fff]"
_HAN_BESIDE_LATIN = f"[A-Za-z]{_HAN}(?!{_HAN})|(?<!{_HAN}){_HAN}[A-Za-z]"
# What other alphabets and Mac Roman look like when read as Windows-1252.
_NOT_WESTERN = re.compile("[À-ÿ]{4}|[a-z][ŠŽŸÕ‡ˆ]")


def read_text(path: str | Path) -> str:
    """A text file in whatever encoding it was saved, gzipped or not, with every line end as a newline."""
    text = decode(read_bytes(Path(path)), Path(path).name)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    """A file's contents, unpacked if it is gzipped."""
    data = io.BytesIO()
    try:
        check_bytes(path.stat().st_size, path.name)
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while chunk := stream.read(1 << 20):
                data.write(chunk)
                check_bytes(data.tell(), path.name)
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


def decode(data: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and data[:4096].count(0) > len(data[:4096]) / 8:
        raise InputError(f"{name} is not text, or is UTF-16 without a byte-order mark. Save it as UTF-8.")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        lossy = data.decode(encoding, "replace")
        unread = lossy.count("\ufffd")
        read = len(lossy) - len(lossy.encode("ascii", "ignore")) - unread
        # Reading mostly sound Unicode in another encoding would garble all of its sound part.
        if encoding != "utf-8-sig" or data.startswith(codecs.BOM_UTF8) or read >= unread:
            line = error.object[: error.start].count(b"\n") + 1
            raise InputError(
                f"{name} line {line} is damaged or in another encoding than the rest. Save it all as UTF-8."
            ) from None
    with suppress(UnicodeDecodeError, LookupError):
        if legacy := _legacy_encoding(data):
            return data.decode(legacy)
    raise InputError(f"{name} is not text, or its encoding can't be told. Save it as UTF-8.")


def _legacy_encoding(data: bytes) -> str | None:
    import chardet

    if b"\0\0" in data:
        return None
    sample = b"\n".join([line for line in data.splitlines() if not line.isascii()][:300])
    guess = chardet.detect(sample, max_bytes=30_000)
    encoding = (guess["encoding"] or "").lower()
    if guess["confidence"] >= 0.6 and encoding != "windows-1252":
        return encoding
    # A table often has only a few words outside ASCII, and then chardet says Windows-1252 or nothing.
    with suppress(UnicodeDecodeError):
        chinese = sample.decode("gbk")
        if len(re.findall(_HAN, chinese)) > 2 * len(re.findall(_HAN_BESIDE_LATIN, chinese)):
            return "gb18030"
    return None if _NOT_WESTERN.search(sample.decode("cp1252")) else "cp1252"
