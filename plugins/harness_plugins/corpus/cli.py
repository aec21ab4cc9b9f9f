"""`harness corpus` and its subcommands."""

from pathlib import Path
from typing import Any

import msgspec
from cyclopts import App

from harness import InputError, flags
from harness.terminal import print_json, print_line, print_table, results_stream
from harness_plugins.corpus import export as exporting
from harness_plugins.corpus import ingest, sources
from harness_plugins.corpus import search as searching

app = App(help="Build a corpus from documents, recordings and feeds; search it; export it.", version_flags=())


@app.command
@flags.command_for(ingest.add)
def add(corpus: Path, /, *source: str, json: flags.Json = False, **options: Any) -> int:
    """Add files, folders and podcast feeds. Running it again reads only what is new, changed or unfinished.

    Args:
        corpus: The corpus's folder, which is created if needed.
        source: Text, Markdown, HTML, PDF, DOCX, tables, SRT, VTT, audio, folders of them, RSS or Atom feeds.
    """
    done = ingest.add(corpus, *source, **options)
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
@flags.command_for(searching.search)
def search(corpus: Path, /, *query: str, json: flags.Json = False, **options: Any) -> None:
    """Show the passages that best answer a query.

    Args:
        corpus: The corpus's folder.
        query: What to search for.
    """
    found = searching.search(corpus, " ".join(query), **options)
    if json:
        print_json({"passages": found})
        return
    for rank, each in enumerate(found, 1):
        about = ", ".join(filter(None, (each.source, each.date, f"chunk {each.chunk}", each.place)))
        print_line(f"{rank}. {about} (score {each.score:.3f})\n{each.text}\n")
    if not found:
        print_line("No passage holds any of those words.")


@app.command
@flags.command_for(exporting.export)
def export(corpus: Path, /, *, out: Path | None = None, json: flags.Json = False, **options: Any) -> None:
    """Write the corpus as training text, whole or in rounds. Without --out, JSON Lines are printed.

    Args:
        corpus: The corpus's folder.
    """
    if out is None and (options.get("round_size") is not None or options.get("cumulative") or json):
        raise InputError("Say where to write, with --out.")
    if out is None:
        for row in exporting.rows(corpus, chunks=options.get("chunks", False)):
            print(msgspec.json.encode(row).decode(), file=results_stream())
        return
    files = exporting.export(corpus, out, **options)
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
