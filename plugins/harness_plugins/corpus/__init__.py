"""A corpus of documents, recordings and feeds, and retrieval from it: `harness corpus` and `eval --rag`."""

from harness import Command, Entries, hookimpl

_HERE = "harness_plugins.corpus"


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"corpus": Command(f"{_HERE}.cli:app", "Build, search and export a corpus of documents.")}


@hookimpl
def harness_eval_options() -> Entries:
    return {"rag": f"{_HERE}.rag:RagOptions"}


@hookimpl
def harness_scorers() -> Entries:
    return {"source_found": f"{_HERE}.rag:source_found", "support": f"{_HERE}.rag:support"}


@hookimpl
def harness_functions() -> Entries:
    return {
        "corpus_add": f"{_HERE}.ingest:add",
        "corpus_search": f"{_HERE}.search:search",
        "corpus_export": f"{_HERE}.export:export",
        "corpus_list": f"{_HERE}.sources:list_sources",
        "corpus_remove": f"{_HERE}.sources:remove",
    }
