"""A corpus on disk: one SQLite file in a folder.

Texts are stored by their contents, so one that is renamed, moved or repeated is embedded only once.
A text is stored before it is indexed, and stays in `pending` until its last chunk is.
"""

import errno
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from harness import InputError
from harness.files import fingerprint
from harness.store import locked
from harness_plugins.corpus.document import CorpusDocument

FORMAT = 1
"""Covers the tables, and the rules of `bm25.py` by which terms are hashed."""
FILE = "corpus.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (value TEXT NOT NULL);
CREATE TABLE origins (id INTEGER PRIMARY KEY, location TEXT UNIQUE, name TEXT, stamp TEXT, digest TEXT);
CREATE INDEX origins_by_digest ON origins (digest);
CREATE TABLE texts (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, title TEXT, text TEXT);
CREATE TABLE pending (text INTEGER PRIMARY KEY REFERENCES texts ON DELETE CASCADE);
CREATE TABLE documents (
    origin INTEGER REFERENCES origins ON DELETE CASCADE, number INTEGER, text INTEGER REFERENCES texts,
    part TEXT, date TEXT, places TEXT, PRIMARY KEY (origin, number)
);
CREATE INDEX documents_by_text ON documents (text, origin, number);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, text INTEGER REFERENCES texts ON DELETE CASCADE,
    number INTEGER, start INTEGER, end INTEGER, vector BLOB, terms BLOB, counts BLOB, UNIQUE (text, number)
);
CREATE TABLE bodies (chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE, parts BLOB, text TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_DOCUMENTS = "documents JOIN origins ON origins.id = origin JOIN texts ON texts.id = documents.text"


@dataclass(frozen=True)
class IndexSettings:
    """Fixed when the first text is indexed."""

    embedder: str
    identity: str
    probe: Sequence[float]
    """The embedder's vector for a fixed sentence, which identifies the model wherever it has moved."""
    tokenizer: str
    chunk_tokens: int


@dataclass(frozen=True)
class Origin:
    """A file or an episode."""

    location: str
    name: str
    stamp: str
    """A cheap check for changes, such as a hash of the file's size and times."""
    digest: str


@dataclass(frozen=True)
class StoredChunk:
    """What is searched: `parts` holds a vector for each stretch of the text, and `vector` their mean."""

    text_id: int
    number: int
    start: int
    end: int
    vector: bytes
    terms: bytes
    counts: bytes
    parts: bytes
    text: str


def is_corpus(path: str | Path) -> bool:
    return (Path(path).expanduser() / FILE).is_file()


@contextmanager
def opened(corpus: str | Path, *, write: bool = False, create: bool = False) -> Iterator["CorpusStore"]:
    """A writer waits for other writers, and commits when it is done."""
    folder = Path(corpus).expanduser()
    if not is_corpus(folder):
        if not create:
            raise InputError(f"{corpus} is no corpus. Make one with: harness corpus add CORPUS SOURCE")
        if folder.is_file() or any(not each.name.startswith(".") for each in folder.glob("*")):
            raise InputError(
                f"{corpus} holds other things. Name a new folder first and the sources after it, "
                "as in: harness corpus add corpus sermons/"
            )
    try:
        if not write:
            with closing(CorpusStore(folder)) as store:
                yield store
            return
        with locked(folder / ".lock", str(corpus)), closing(CorpusStore(folder)) as store:
            yield store
            store.commit()
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, "The disk is full") from error
        raise InputError(f"{corpus} can't be used ({error}). Check its disk, or build it again.") from error


class CorpusStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._db = sqlite3.connect(folder / FILE, timeout=120)
        self._db.execute("PRAGMA foreign_keys = ON")
        if (found := self._value("PRAGMA user_version")) > FORMAT:
            raise InputError(
                f"{folder} has format {found}, from a later release. Upgrade harness to open it."
            )
        if not found:
            self._db.executescript(_SCHEMA)

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def settings(self) -> IndexSettings | None:
        stored = self._value("SELECT value FROM settings")
        return None if stored is None else msgspec.json.decode(stored, type=IndexSettings)

    def save_settings(self, settings: IndexSettings) -> None:
        self._db.execute("DELETE FROM settings")
        self._db.execute("INSERT INTO settings VALUES (?)", [msgspec.json.encode(settings).decode()])
        self.commit()

    def origins(self) -> dict[str, Origin]:
        rows = self._db.execute("SELECT location, name, stamp, digest FROM origins ORDER BY id")
        return {row[0]: Origin(*row) for row in rows}

    def earlier_folders(self) -> list[Path | None]:
        """Record where the corpus is now, and return the other places where it has been, latest first.

        None stands for the unknown places of a corpus that was filled before they were recorded.
        """
        # Releases that don't know this table ignore it.
        self._db.execute("CREATE TABLE IF NOT EXISTS folders (path BLOB UNIQUE)")
        if self.count("origins") and not self.count("folders"):
            self._db.execute("INSERT INTO folders VALUES (NULL)")
        self._db.execute("REPLACE INTO folders VALUES (?)", [os.fsencode(self.folder.resolve())])
        rows = self._db.execute("SELECT path FROM folders ORDER BY rowid DESC").fetchall()
        return [path and Path(os.fsdecode(path)) for (path,) in rows[1:]]

    def relocate(self, old: str, new: str) -> None:
        self._db.execute("UPDATE origins SET location = ? WHERE location = ?", [new, old])

    def sizes(self) -> list[tuple[str, int]]:
        """Each origin's name and number of documents."""
        query = "SELECT name, count(origin) FROM origins LEFT JOIN documents ON origin = id GROUP BY id"
        return self._db.execute(f"{query} ORDER BY id").fetchall()

    def locations_with(self, digest: str) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT location FROM origins WHERE digest = ?", [digest])]

    def put(self, origin: Origin, documents: Iterable[CorpusDocument]) -> None:
        """Store an origin's documents in place of its earlier ones. Their sources start with its name."""
        origin_id = self._value(
            "INSERT INTO origins (location, name, stamp, digest) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (location) DO UPDATE SET name = ?2, stamp = ?3, digest = ?4 RETURNING id",
            *(origin.location, origin.name, origin.stamp, origin.digest),
        )
        earlier = self._db.execute(
            "DELETE FROM documents WHERE origin = ? RETURNING text", [origin_id]
        ).fetchall()
        for number, each in enumerate(documents):
            part, places = each.source.removeprefix(origin.name), msgspec.json.encode(each.places).decode()
            row = (origin_id, number, self._text_id(each), part, each.date, places)
            self._db.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?)", row)
        self._db.executemany(
            "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM documents WHERE text = ?1)",
            earlier,
        )

    def remove(self, origin: Origin) -> None:
        self.put(origin, ())
        self._db.execute("DELETE FROM origins WHERE location = ?", [origin.location])

    def documents_of(self, location: str, name: str) -> list[CorpusDocument]:
        """An origin's documents, as they would be under a name."""
        rows = self._db.execute(
            f"SELECT ? || part, texts.text, title, date, places FROM {_DOCUMENTS} "
            "WHERE location = ? ORDER BY number",
            [name, location],
        )
        return [_document(*row) for row in rows]

    def names(self) -> list[tuple[int, str, str, str]]:
        """Each document's text id, source, title and text digest, in the order added."""
        return self._db.execute(
            f"SELECT texts.id, name || part, title, texts.digest FROM {_DOCUMENTS} ORDER BY origin, number"
        ).fetchall()

    def document(self, text_id: int, *, with_text: bool = True) -> CorpusDocument:
        """The first document that has a text."""
        row = self._db.execute(
            f"SELECT name || part, iif(?, texts.text, ''), title, date, places FROM {_DOCUMENTS} "
            "WHERE documents.text = ? ORDER BY origin, number LIMIT 1",
            [with_text, text_id],
        ).fetchone()
        if row is None:
            raise InputError(f"{self.folder} was changed by another command. Run this one again.")
        return _document(*row)

    def pending(self) -> list[int]:
        return [row[0] for row in self._db.execute("SELECT text FROM pending ORDER BY text")]

    def pending_characters(self) -> int:
        return int(
            self._value("SELECT total(length(texts.text)) FROM pending JOIN texts ON id = pending.text")
        )

    def add_chunks(self, chunks: Iterable[StoredChunk], finished: Iterable[int]) -> None:
        """Store chunks and take the texts that they complete off `pending`, all or nothing."""
        for each in chunks:
            row = (each.text_id, each.number, each.start, each.end, each.vector, each.terms, each.counts)
            added = self._db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
            self._db.execute("INSERT INTO bodies VALUES (?, ?, ?)", [added, each.parts, each.text])
        self._db.executemany("DELETE FROM pending WHERE text = ?", [[each] for each in finished])
        self.commit()

    def remove_chunks(self, text_id: int) -> None:
        self._db.execute("DELETE FROM chunks WHERE text = ?", [text_id])

    def chunks_of(self, text_id: int) -> list[tuple[int, int]]:
        """Where each stored chunk of a text starts and ends."""
        query = "SELECT start, end FROM chunks WHERE text = ? ORDER BY number"
        return self._db.execute(query, [text_id]).fetchall()

    def searchable(self) -> Iterator[tuple[int, bytes, bytes, bytes]]:
        """Each chunk's id, vector, terms and counts."""
        return self._db.execute("SELECT id, vector, terms, counts FROM chunks ORDER BY id")

    def parts(self, chunk_ids: Sequence[int]) -> dict[int, bytes]:
        query = "SELECT chunk, parts FROM bodies WHERE chunk IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, [msgspec.json.encode(chunk_ids).decode()]))

    def body(self, chunk_id: int) -> tuple[int, int, int, int, str] | None:
        """A chunk's text id, number, start, end and text, unless it has since been removed."""
        query = "SELECT chunks.text, number, start, end, bodies.text FROM chunks JOIN bodies ON chunk = id"
        return next(self._db.execute(f"{query} WHERE id = ?", [chunk_id]), None)

    def count(self, table: str) -> int:
        return int(self._value(f"SELECT count(*) FROM {table}"))

    def _text_id(self, document: CorpusDocument) -> int:
        digest = fingerprint([document.title, document.text])
        text_id = self._value("SELECT id FROM texts WHERE digest = ?", digest)
        if text_id is None:
            row = (digest, document.title, document.text)
            text_id = self._db.execute("INSERT INTO texts VALUES (NULL, ?, ?, ?)", row).lastrowid
            self._db.execute("INSERT INTO pending VALUES (?)", [text_id])
        return int(text_id or 0)

    def _value(self, query: str, *values: Any) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None


def searchable_settings(store: CorpusStore) -> IndexSettings:
    settings = store.settings()
    if settings is None or not store.count("chunks"):
        raise InputError(f"{store.folder} has nothing to search yet. Fill it with `harness corpus add`.")
    return settings


def _document(source: str, text: str, title: str, date: str, places: str) -> CorpusDocument:
    return CorpusDocument(
        source, text, title, date, msgspec.json.decode(places, type=tuple[tuple[int, str], ...])
    )
