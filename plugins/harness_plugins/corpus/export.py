"""A corpus as training text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import InputError
from harness.files import replacing
from harness.store import write_lines
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.corpus.store import CorpusStore, opened


def documents(corpus: str | Path) -> Iterator[CorpusDocument]:
    """Each distinct document, in the order added."""
    with opened(corpus) as store:
        yield from map(store.document, _text_ids(store))


def rows(corpus: str | Path, *, chunks: bool = False) -> Iterator[dict[str, Any]]:
    """A row for each document, or for each chunk."""
    with opened(corpus) as store:
        yield from _rows(store, _text_ids(store), chunks)


def export(
    corpus: str | Path,
    out: str | Path,
    *,
    round_size: int | None = None,
    cumulative: bool = False,
    chunks: bool = False,
) -> list[Path]:
    """Write the corpus as training text, and return the files written.

    Args:
        out: A .jsonl or .txt file, or a folder for rounds.
        round_size: Write a file for every N documents, in the order added.
        cumulative: Each round also holds the earlier ones.
        chunks: Write a row for each chunk, not for each document.
    """
    out = Path(out).expanduser()
    if round_size is None and cumulative:
        raise InputError("--cumulative is for rounds. Add --round-size N.")
    if round_size is None and out.suffix not in (".jsonl", ".txt"):
        raise InputError(f"Can't export to {out}. End its name with .jsonl or .txt, or add --round-size N.")
    if round_size is not None and (round_size < 1 or out.is_file()):
        raise InputError("Rounds need a --round-size of 1 or more, and a folder as --out.")
    with opened(corpus) as store:
        ids = _text_ids(store)
        if not ids:
            raise InputError(f"{corpus} holds no documents. Add some with `harness corpus add`.")
        if round_size is None:
            _write(out, _rows(store, ids, chunks))
            return [out]
        starts = range(0, len(ids), round_size)
        width = max(2, len(str(len(starts))))
        files = [out / f"round-{number + 1:0{width}}.jsonl" for number in range(len(starts))]
        if stale := sorted(set(out.glob("round-*.jsonl")) - set(files)):
            raise InputError(f"{stale[0]} is of another export. Remove it, or name another folder.")
        for file, start in zip(files, starts, strict=True):
            _write(file, _rows(store, ids[0 if cumulative else start : start + round_size], chunks))
        return files


def _text_ids(store: CorpusStore) -> list[int]:
    return list(dict.fromkeys(text_id for text_id, *_ in store.names()))


def _rows(store: CorpusStore, text_ids: list[int], chunks: bool) -> Iterator[dict[str, Any]]:
    if chunks and store.pending():
        raise InputError(f"{store.folder} is not fully indexed. Finish it: harness corpus add {store.folder}")
    for text_id in text_ids:
        document = store.document(text_id)
        about = {"source": document.source, "title": document.title, "date": document.date}
        if not chunks:
            yield {"text": document.text, **about}
            continue
        for number, (start, end) in enumerate(store.chunks_of(text_id), 1):
            yield {"text": document.text[start:end], **about, "chunk": number, "start": start, "end": end}


def _write(path: Path, found: Iterator[dict[str, Any]]) -> None:
    if path.suffix == ".jsonl":
        write_lines(path, found)
        return
    with replacing(path) as file:
        file.writelines(f"{row['text']}\n\n".encode() for row in found)
