"""`harness corpus` and its subcommands."""

from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import App, Parameter

from harness import InputError, flags
from harness.terminal import print_json, print_line, print_table, results_stream
from harness_plugins.corpus import adding, sources
from harness_plugins.corpus import export as exporting
from harness_plugins.corpus.methods import PASSAGES, Method

app = App(help="Build a corpus from documents, recordings and feeds; search it; export it.", version_flags=())

EmbedderOptions = Annotated[flags.ModelOptions, Parameter(help="key=value for the embedder.")]


@app.command
def add(
    corpus: Path,
    /,
    *source: str,
    embedder: str | None = None,
    tokenizer: str | None = None,
    chunk_tokens: int | None = None,
    text_column: str | None = None,
    whisper: str = adding.WHISPER,
    language: str | None = None,
    latest: int | None = None,
    max_megabytes: float = adding.MAX_MEGABYTES,
    max_seconds: float = adding.MAX_SECONDS,
    model_option: EmbedderOptions = (),
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    json: flags.Json = False,
) -> int:
    """Add files, folders and podcast feeds. The same command does only what is new, changed or left.

    Args:
        corpus: The corpus's folder, which is made if need be.
        source: Text, Markdown, HTML, PDF, DOCX, tables, SRT, VTT, audio, folders of them, RSS or Atom feeds.
        embedder: A folder, hub name or openai:NAME. By default a small English or multilingual one.
        tokenizer: What counts a chunk's tokens. By default GPT-2's.
        chunk_tokens: The most tokens in a chunk. 600 by default.
        text_column: The column of a table that holds the text.
        whisper: The model that transcribes audio.
        language: The language spoken, such as en or zh. By default Whisper tells.
        latest: Take only a feed's latest N episodes.
        max_megabytes: The largest download.
        max_seconds: The longest that one download may take.
    """
    done = adding.add(
        corpus,
        *source,
        embedder=embedder,
        tokenizer=tokenizer,
        chunk_tokens=chunk_tokens,
        text_column=text_column,
        whisper=whisper,
        language=language,
        latest=latest,
        max_megabytes=max_megabytes,
        max_seconds=max_seconds,
        model_options=flags.pairs(model_option, "-M"),
        device=device,
        base_url=base_url,
    )
    if json:
        print_json(done)
    else:
        print_line(
            f"Added {done.added:,}, changed {done.changed:,}, unchanged {done.unchanged:,}, "
            f"skipped {len(done.skipped):,}, failed {len(done.failed):,}. "
            f"{corpus} holds {done.documents:,} documents in {done.chunks:,} chunks."
            + ("" if done.cost is None else f" Embedding {done.tokens:,} tokens cost {done.cost:.4f}.")
        )
    return int(bool(done.failed))


@app.command
def search(
    corpus: Path,
    /,
    *query: str,
    passages: int = PASSAGES,
    method: Method = "hybrid",
    model_option: EmbedderOptions = (),
    device: flags.Device = None,
    base_url: flags.BaseUrl = None,
    json: flags.Json = False,
) -> None:
    """Show the passages that best answer a query.

    Args:
        corpus: The corpus's folder.
        query: What to search for.
        passages: How many to show.
        method: By meaning (dense), by keywords, or both (hybrid).
    """
    from harness_plugins.corpus import searching

    found = searching.search(
        corpus,
        " ".join(query),
        passages=passages,
        method=method,
        model_options=flags.pairs(model_option, "-M"),
        device=device,
        base_url=base_url,
    )
    if json:
        print_json({"passages": found})
        return
    for rank, each in enumerate(found, 1):
        about = ", ".join(filter(None, (each.source, each.date, f"chunk {each.chunk}", each.place)))
        print_line(f"{rank}. {about} (score {each.score:.3f})\n{each.text}\n")
    if not found:
        print_line("No passage holds any of those words.")


@app.command
def export(
    corpus: Path,
    /,
    *,
    out: Path | None = None,
    round_size: int | None = None,
    cumulative: flags.Switch = False,
    chunks: flags.Switch = False,
    json: flags.Json = False,
) -> None:
    """Write the corpus as training text, whole or in rounds.

    Args:
        corpus: The corpus's folder.
        out: A .jsonl or .txt file, or a folder for rounds. By default JSON Lines are printed.
        round_size: Write a file for every N documents, in the order added.
        cumulative: Each round also holds the earlier ones.
        chunks: Write a row for each chunk, not for each document.
    """
    if out is None and (round_size is not None or cumulative or json):
        raise InputError("Say where to write, with --out.")
    if out is None:
        for row in exporting.rows(corpus, chunks=chunks):
            print(msgspec.json.encode(row).decode(), file=results_stream())
        return
    files = exporting.export(corpus, out, round_size=round_size, cumulative=cumulative, chunks=chunks)
    if json:
        print_json({"files": files})
    else:
        print_line("\n".join(f"Wrote {file}" for file in files))


@app.command(name="list")
def list_(corpus: Path, /, *, json: flags.Json = False) -> None:
    """List the files and episodes in a corpus."""
    found = sources.list_sources(corpus)
    if json:
        print_json({"sources": found})
    else:
        print_table(["Source", "Documents"], [(each.name, each.documents) for each in found])


@app.command
def remove(corpus: Path, /, *source: str, json: flags.Json = False) -> None:
    """Take files, folders or episodes out of a corpus, by the names that `list` shows."""
    removed = sources.remove(corpus, *source)
    if json:
        print_json({"removed": removed})
    else:
        print_line("\n".join(f"Removed {name}" for name in removed))
