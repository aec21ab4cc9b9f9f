"""`harness corpus add`: files, folders and feeds go in, and only what is new is worked on."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness import InputError
from harness.errors import require_extra
from harness.tables import suffix_of
from harness_plugins.corpus.chunking import MIN_CHUNK_TOKENS
from harness_plugins.corpus.intake import Intake, Outcome, is_gone
from harness_plugins.corpus.reading.files import AUDIO, KINDS, WRITTEN, files_under
from harness_plugins.corpus.store import Settings, is_corpus, opened

if TYPE_CHECKING:
    from harness_plugins.corpus.indexing import Indexer

log = logging.getLogger(__name__)

WHISPER = "openai/whisper-small"
MAX_MEGABYTES = 2048
MAX_SECONDS = 1800
_DEFAULTS = Settings(embedder="", identity="", probe=(), tokenizer="openai-community/gpt2", chunk_tokens=600)
_FEED_SUFFIXES = (".xml", ".rss", ".atom")


def add(
    corpus: str | Path,
    *sources: str | Path,
    embedder: str | None = None,
    tokenizer: str | None = None,
    chunk_tokens: int | None = None,
    text_column: str | None = None,
    whisper: str = WHISPER,
    language: str | None = None,
    latest: int | None = None,
    max_megabytes: float = MAX_MEGABYTES,
    max_seconds: float = MAX_SECONDS,
    model_options: Mapping[str, Any] = {},
    device: str | None = None,
    base_url: str | None = None,
) -> Outcome:
    """Add files, folders and feeds to a corpus, which is made if need be. The options are the command's."""
    if not sources and not is_corpus(corpus):
        raise InputError("Name the corpus and then its sources, as in: harness corpus add corpus sermons/")
    if chunk_tokens is not None and chunk_tokens < MIN_CHUNK_TOKENS:
        raise InputError(f"--chunk-tokens is {chunk_tokens}. Give {MIN_CHUNK_TOKENS} or more.")
    for flag, value in {"latest": latest, "max-megabytes": max_megabytes, "max-seconds": max_seconds}.items():
        if value is not None and not 0 < value <= 1e6:
            raise InputError(f"--{flag} is {value}. Give a number above 0, up to a million.")
    embedder, tokenizer = _lasting(embedder), _lasting(tokenizer)
    feeds, files, folders = _sorted_out(sources)
    audio = [(path, name) for path, name in files if suffix_of(name) in AUDIO]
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
        intake = Intake(store, text_column, whisper, language, device)
        for path, name in files:
            if suffix_of(name) in WRITTEN or (not suffix_of(name) and "/" not in name):
                intake.take_file(path, name)
            elif suffix_of(name) not in AUDIO:
                intake.skip(name, f"It is not audio, {KINDS}.")
        index()
        for path, name in audio:
            intake.take_file(path, name)
            index()
        for feed in feeds:
            _follow(feed, intake, latest, (max_megabytes, max_seconds), index)
        _name_the_missing(intake, folders)
        outcome = replace(intake.outcome, documents=store.count("texts"), chunks=store.count("chunks"))
        if indexer.cache_info().currsize:
            outcome = replace(outcome, tokens=indexer().embedder.tokens, cost=indexer().embedder.cost)
    if sources and not outcome.chunks and not outcome.failed:
        raise InputError("The sources hold no text. Give documents, recordings or a podcast's feed.")
    return outcome


def _sorted_out(sources: Sequence[str | Path]) -> tuple[list[str | Path], list[tuple[Path, str]], list[Path]]:
    """The feeds, the files with their names, and the folders. A misspelt source stops all before any work."""
    feeds: list[str | Path] = []
    files: dict[Path, tuple[Path, str]] = {}
    folders = []
    for source in sources:
        path = Path(source).expanduser()
        if str(source).lower().startswith(("http://", "https://")):
            feeds.append(str(source))
        elif not str(source) or is_corpus(path):
            raise InputError(f'"{source}" is no source. Name files, folders or feeds after the corpus.')
        elif path.is_file() and path.suffix.lower() in _FEED_SUFFIXES:
            feeds.append(path)
        elif path.is_file() and suffix_of(path.name) not in {*WRITTEN, *AUDIO, ""}:
            raise InputError(f"{source} is not a feed, audio, {KINDS}. Save it as one of those.")
        else:
            for file, name in files_under(path):
                files.setdefault(file.resolve(), (file, name))
            folders += [path] if path.is_dir() else []
    return feeds, list(files.values()), folders


def _lasting(spec: str | Path | None) -> str | None:
    """A folder's name as it holds from any working folder."""
    if not spec:
        return None
    path = Path(spec).expanduser()
    return str(path.resolve()) if path.is_dir() else str(spec)


def _settings(
    stored: Settings | None, embedder: str | None, tokenizer: str | None, chunk_tokens: int | None
) -> Settings:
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
    intake: Intake,
    latest: int | None,
    limits: tuple[float, float],
    index: Callable[[], None],
) -> None:
    from harness_plugins.corpus.feeds.downloads import Limits, shown
    from harness_plugins.corpus.feeds.following import Feed

    episodes: Iterator[None] = iter(())
    with intake.going_on(shown(str(source))):
        episodes = Feed(source, intake, Limits(*limits)).take_episodes(latest)
    for _ in episodes:
        index()


def _name_the_missing(intake: Intake, folders: Sequence[Path]) -> None:
    """Adding never deletes: a file may be missing only because its disk is."""
    starts = tuple(f"{folder.resolve().as_uri()}/" for folder in folders)
    known = intake.known.values()
    if gone := [each.name for each in known if each.location.startswith(starts) and is_gone(each.location)]:
        log.warning(
            "Kept %d files that have left their folder, such as %s. `harness corpus remove` drops them.",
            len(gone),
            gone[0],
        )
