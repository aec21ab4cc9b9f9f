"""`harness corpus add`: reads the files and feed episodes that are new or changed into a corpus."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from time import monotonic, time_ns
from typing import TYPE_CHECKING, Any

from harness import InputError
from harness.errors import require_extra
from harness.files import digest, fingerprint
from harness.tables import SUFFIXES as TABLES
from harness.tables import data_path, suffix_of
from harness_plugins.corpus.chunking import MIN_CHUNK_TOKENS
from harness_plugins.corpus.document import CorpusDocument
from harness_plugins.corpus.moves import MoveTracker, is_gone
from harness_plugins.corpus.readers import (
    AUDIO_SUFFIXES,
    DOCUMENT_SUFFIXES,
    KINDS,
    date_of,
    files_under,
    read_file,
)
from harness_plugins.corpus.store import CorpusStore, IndexSettings, Origin, is_corpus, opened

if TYPE_CHECKING:
    from harness_plugins.corpus.indexing import Indexer
    from harness_plugins.corpus.readers.audio import Transcriber

log = logging.getLogger(__name__)

WHISPER = "openai/whisper-small"
MAX_MEGABYTES = 2048
MAX_SECONDS = 1800
_DEFAULTS = IndexSettings(
    embedder="", identity="", probe=(), tokenizer="openai-community/gpt2", chunk_tokens=600
)
_FEED_SUFFIXES = (".xml", ".rss", ".atom")
# A file written this recently could change again within one tick of a coarse file clock.
_SETTLED_NS = 2 * 10**9
_SECONDS_BETWEEN_COMMITS = 1


@dataclass(frozen=True)
class SourceProblem:
    source: str
    reason: str


@dataclass
class IngestResult:
    """What `add` did, counted in files and episodes, and what the corpus holds afterwards."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    skipped: list[SourceProblem] = field(default_factory=list)
    """Sources with no text, such as a picture or an episode with no audio."""
    failed: list[SourceProblem] = field(default_factory=list)
    """Sources that could not be read. The same command tries them again."""
    documents: int = 0
    chunks: int = 0
    tokens: int | None = 0
    """The tokens embedded by this command, if the embedder counts them."""
    cost: float | None = None


def add(
    corpus: str | Path,
    *sources: str | Path,
    embedder: str | None = None,
    tokenizer: str | None = None,
    chunk_tokens: int | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    whisper: str = WHISPER,
    language: str | None = None,
    latest: int | None = None,
    max_megabytes: float = MAX_MEGABYTES,
    max_seconds: float = MAX_SECONDS,
    model_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> IngestResult:
    """Add files, folders and feeds to a corpus, which is created if needed.

    Args:
        embedder: A folder, hub name or openai:NAME. By default a small English or multilingual one.
        tokenizer: The tokenizer that measures chunks. By default GPT-2's.
        chunk_tokens: The most tokens in a chunk. 600 by default.
        text_column: The column of a table that holds the text.
        whisper: The model that transcribes audio.
        language: The language spoken, such as en or zh. By default Whisper detects it.
        latest: Take only a feed's latest N episodes.
        max_megabytes: The largest download.
        max_seconds: The longest that one download may take.
        model_options: key=value for the embedder.
    """
    if not sources and not is_corpus(corpus):
        raise InputError("Name the corpus and then its sources, as in: harness corpus add corpus sermons/")
    if chunk_tokens is not None and chunk_tokens < MIN_CHUNK_TOKENS:
        raise InputError(f"--chunk-tokens is {chunk_tokens}. Give {MIN_CHUNK_TOKENS} or more.")
    for flag, value in {"latest": latest, "max-megabytes": max_megabytes, "max-seconds": max_seconds}.items():
        if value is not None and not 0 < value <= 1e6:
            raise InputError(f"--{flag} is {value}. Give a number above 0, up to a million.")
    embedder, tokenizer = _absolute(embedder), _absolute(tokenizer)
    feeds, files, folders = _classify_sources(sources)
    audio = [(path, name) for path, name in files if suffix_of(name) in AUDIO_SUFFIXES]
    if audio:
        require_extra("audio", "av")

    with opened(corpus, write=True, create=True) as store, ExitStack() as resources:
        stored = store.settings()
        wanted = _settings(stored, embedder, tokenizer, chunk_tokens)

        @cache
        def indexer() -> "Indexer":
            from harness_plugins.corpus.embedding import open_embedder
            from harness_plugins.corpus.indexing import Indexer

            # Its vectors only rank passages, and are stored in half precision.
            opening = partial(
                open_embedder, options=model_options, device=device, base_url=base_url, exact=False
            )
            return Indexer(store, wanted, lambda spec: resources.enter_context(opening(spec)))

        def index() -> None:
            store.commit()
            if store.pending():
                indexer().index_pending()

        if embedder and (stored is None or embedder != stored.embedder):
            # A wrong embedder is named before hours of transcribing, and a moved one is noted.
            indexer()
        ingester = Ingester(store, text_column, encoding, whisper, language, device)
        for path, name in files:
            if suffix_of(name) in DOCUMENT_SUFFIXES or (not suffix_of(name) and "/" not in name):
                ingester.add_file(path, name)
            elif suffix_of(name) not in AUDIO_SUFFIXES:
                ingester.skip(name, f"It is not audio, {KINDS}.")
        ingester.moves.drop_moved_and_edited()
        index()
        for path, name in audio:
            ingester.add_file(path, name)
            ingester.moves.drop_moved_and_edited()
            index()
        for feed in feeds:
            _follow(feed, ingester, latest, (max_megabytes, max_seconds), index)
        _warn_of_missing_files(ingester, folders)
        result = replace(ingester.result, documents=store.count("texts"), chunks=store.count("chunks"))
        if indexer.cache_info().currsize:
            result = replace(result, tokens=indexer().embedder.tokens, cost=indexer().embedder.cost)
    if sources and not result.chunks and not result.failed:
        raise InputError("The sources hold no text. Give documents, recordings or a podcast's feed.")
    return result


def _classify_sources(
    sources: Sequence[str | Path],
) -> tuple[list[str | Path], list[tuple[Path, str]], list[Path]]:
    """The feeds, the files with their names, and the folders. A misspelt source stops all before any work."""
    feeds: list[str | Path] = []
    files: dict[Path, tuple[Path, str]] = {}
    folders = []
    for source in sources:
        path = data_path(source)
        if str(source).lower().startswith(("http://", "https://")):
            feeds.append(str(source))
        elif not str(source) or is_corpus(path):
            raise InputError(f'"{source}" is no source. Name files, folders or feeds after the corpus.')
        elif path.is_file() and path.suffix.lower() in _FEED_SUFFIXES:
            feeds.append(path)
        elif path.is_file() and suffix_of(path.name) not in {*DOCUMENT_SUFFIXES, *AUDIO_SUFFIXES, ""}:
            raise InputError(f"{source} is not a feed, audio, {KINDS}. Save it as one of those.")
        else:
            for file, name in files_under(path):
                files.setdefault(file.resolve(), (file, name))
            folders += [path] if path.is_dir() else []
    return feeds, list(files.values()), folders


def _absolute(spec: str | Path | None) -> str | None:
    """A folder's absolute path, or any other spec as it is."""
    if not spec:
        return None
    path = Path(spec).expanduser()
    return str(path.resolve()) if path.is_dir() else str(spec)


def _settings(
    stored: IndexSettings | None, embedder: str | None, tokenizer: str | None, chunk_tokens: int | None
) -> IndexSettings:
    base = stored or _DEFAULTS
    if stored and chunk_tokens not in (None, stored.chunk_tokens):
        raise InputError(
            f"This corpus has chunks of {stored.chunk_tokens} tokens. Build a new one for another size."
        )
    if stored and tokenizer not in (None, stored.tokenizer):
        raise InputError(f"This corpus counts tokens with {stored.tokenizer}. Build a new one for another.")
    return replace(
        base,
        embedder=embedder or base.embedder,
        tokenizer=tokenizer or base.tokenizer,
        chunk_tokens=chunk_tokens or base.chunk_tokens,
    )


def _follow(
    source: str | Path,
    ingester: "Ingester",
    latest: int | None,
    limits: tuple[float, float],
    index: Callable[[], None],
) -> None:
    from harness_plugins.corpus.feeds import PodcastFeed
    from harness_plugins.corpus.feeds.download import DownloadLimits, redacted

    episodes: Iterator[None] = iter(())
    with ingester.recording_failure(redacted(str(source))):
        episodes = PodcastFeed(source, ingester, DownloadLimits(*limits), latest).add_episodes()
    for _ in episodes:
        index()


def _warn_of_missing_files(ingester: "Ingester", folders: Sequence[Path]) -> None:
    """Adding never deletes: a file may be missing only because its disk is."""
    starts = tuple(f"{folder.resolve().as_uri()}/" for folder in folders)
    known = ingester.known.values()
    if gone := [each.name for each in known if each.location.startswith(starts) and is_gone(each.location)]:
        log.warning(
            "Kept %d files that have left their folder, such as %s. `harness corpus remove` drops them.",
            len(gone),
            gone[0],
        )


@dataclass
class Ingester:
    store: CorpusStore
    text_column: str | None
    encoding: str | None
    whisper: str
    language: str | None
    device: str | None
    result: IngestResult = field(default_factory=IngestResult)
    _committed: float = field(default_factory=monotonic)

    @cached_property
    def known(self) -> dict[str, Origin]:
        return self.store.origins()

    @cached_property
    def moves(self) -> MoveTracker:
        return MoveTracker(self.store, self.known)

    @property
    def scratch(self) -> Path:
        """For work in progress. Nothing in it is named by a feed."""
        folder = self.store.folder / ".scratch"
        folder.mkdir(exist_ok=True)
        return folder

    def add_file(self, path: Path, name: str) -> None:
        with self.recording_failure(name):
            if not path.is_file():
                raise InputError("It is a broken link or no ordinary file.")
            suffix, stat = suffix_of(path.name), path.stat()
            location = path.resolve().as_uri()
            self.moves.follow_project(path, name)
            reading = [suffix, self.text_column if suffix in TABLES else None]
            if self.encoding and suffix not in AUDIO_SUFFIXES:
                reading.append(self.encoding)
            settled = time_ns() - stat.st_ctime_ns > _SETTLED_NS
            stamp = (
                fingerprint([stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, reading]) if settled else ""
            )
            known = self.known.get(location)
            if not self.is_current(location, stamp):
                contents = fingerprint([digest(path), reading])
                origin = Origin(location, known.name if known else name, stamp, contents)
                self.add_origin(origin, lambda: self._read(path, origin))
            self.moves.note_present(name, location)

    def is_current(self, location: str, stamp: str) -> bool:
        """Whether an origin is as it was, which counts it as unchanged."""
        current = bool(stamp) and location in self.known and self.known[location].stamp == stamp
        self.result.unchanged += current
        return current

    def add_origin(self, origin: Origin, read: Callable[[], Iterable[CorpusDocument]], **about: str) -> None:
        """Store an origin. `read` is not called for contents that the corpus holds under any name."""
        earlier = self.known.get(origin.location)
        twins = self.store.locations_with(origin.digest)
        same = origin.location if origin.location in twins else next(iter(twins), None)
        found = self.store.documents_of(same, origin.name) if same else read()
        documents = [
            replace(each, title=about.get("title") or each.title, date=about.get("date") or each.date)
            for each in found
            if each.text.strip()
        ]
        self.store.put(origin, documents)
        self.known[origin.location] = origin
        self.moves.drop_moved_copies(origin.location, twins)
        if not documents:
            self.skip(origin.name, "It holds no text.")
        elif earlier is None:
            self.result.added += 1
        elif earlier.digest == origin.digest:
            self.result.unchanged += 1
        else:
            self.result.changed += 1
        if monotonic() - self._committed > _SECONDS_BETWEEN_COMMITS:
            self.store.commit()
            self._committed = monotonic()

    def transcribe(self, path: Path, origin: Origin) -> CorpusDocument:
        return self.transcriber.transcribe(path, origin.name, origin.digest, self.scratch)

    def skip(self, name: str, reason: str) -> None:
        log.warning("Skipped %s: %s", name, reason)
        self.result.skipped.append(SourceProblem(name, reason))

    @contextmanager
    def recording_failure(self, name: str) -> Iterator[None]:
        """Logs and records one source's error, so that the other sources are still added."""
        try:
            yield
        except (InputError, PermissionError, FileNotFoundError) as error:
            log.warning("Failed %s: %s", name, error)
            self.result.failed.append(SourceProblem(name, str(error)))

    @cached_property
    def transcriber(self) -> "Transcriber":
        require_extra("audio", "av")
        from harness_plugins.corpus.readers.audio import Transcriber

        return Transcriber(self.whisper, self.language, self.device)

    def _read(self, path: Path, origin: Origin) -> list[CorpusDocument]:
        if suffix_of(path.name) in AUDIO_SUFFIXES:
            return [replace(self.transcribe(path, origin), date=date_of(path))]
        return read_file(path, origin.name, self.text_column, self.encoding)
