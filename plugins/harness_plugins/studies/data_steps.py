"""The steps that make a study's data: a corpus, its rounds, curated threads, test items, chosen rows."""

import logging
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import harness
from harness import InputError, Table
from harness.files import digest, fingerprint
from harness.options import option_names, refuse_unknown
from harness.store import read_json, write_json
from harness.tables import write_table
from harness_plugins.corpus.moves import is_gone
from harness_plugins.corpus.sources import meant_by, names_of
from harness_plugins.corpus.store import is_corpus, opened
from harness_plugins.studies.schema import RoundsEntry, RowsEntry, given_options, kind_of, parse
from harness_plugins.studies.variables import listed

log = logging.getLogger(__name__)

FORMAT = 1
_SUFFIXES = {"corpus": "", "rounds": "", "reddit": "", "cloze": ".csv", "qa": ".csv", "rows": ".jsonl"}
_ENTRIES: dict[str, type] = {"rounds": RoundsEntry, "rows": RowsEntry}
_FUNCTIONS = {"corpus": "corpus_add", "reddit": "curate_reddit", "cloze": "make_cloze", "qa": "make_qa"}
_SET_BY_THE_STUDY = {"corpus", "source", "out", "runs", "fresh", "overwrite"}


@dataclass(frozen=True)
class DataStep:
    name: str
    kind: str
    sources: list[str]
    options: Mapping[str, Any]
    out: Path

    @property
    def inputs(self) -> str:
        """A fingerprint of what it is made from. A corpus follows the changes in its sources by itself."""
        places = [] if self.kind not in ("reddit", "cloze", "qa") else map(Path, self.sources)
        files = [file for place in places for file in (place, *sorted(place.rglob("*"))) if file.is_file()]
        return fingerprint(
            [self.kind, repr(sorted(self.options.items())), [*map(digest, files)] or self.sources]
        )

    @property
    def rounds(self) -> list[Path]:
        """The files of a step that makes rounds."""
        return [self.out / f"round-{number + 1:02}.jsonl" for number in range(self.options["count"])]


@dataclass(frozen=True)
class _Stamp:
    """Lies beside a step's output. It says that a study made it, and from what."""

    inputs: str
    finished: bool = False
    format: int = FORMAT


def read_data_step(name: str, entry: dict[str, Any], folder: Path) -> DataStep:
    kind = kind_of(entry, _SUFFIXES)
    sources = [str(each) for each in listed(entry.pop(kind))]
    if not sources or (len(sources) > 1 and kind not in ("corpus", "reddit")):
        raise InputError(f"`{kind}` names {len(sources)} sources. Give it one.")
    if kind in _ENTRIES:
        options: Mapping[str, Any] = vars(parse(_ENTRIES[kind], entry, kind))
    else:
        function = _function(kind)
        refuse_unknown(entry, set(option_names(function)) - _SET_BY_THE_STUDY, "key", kind)
        options = given_options(function, entry)
    return DataStep(name, kind, sources, options, folder / f"{name}{_SUFFIXES[kind]}")


def make_data(step: DataStep, shared: Mapping[str, Any], overwrite: bool) -> int:
    """Make a step's output unless it is there, and give the number of sources or requests that failed."""
    record = step.out.with_name(f".{step.out.name}.json")
    stamp, found = _Stamp(step.inputs), read_json(record, _Stamp, FORMAT) if record.exists() else None
    if step.out.exists():
        if not found:
            raise InputError(f"{step.out} was not made by a study. Move it away, or choose another --out.")
        # Picking rows takes no time, and so is always done anew.
        is_quick = step.kind in ("rounds", "rows")
        if found.inputs != stamp.inputs and not (overwrite or is_quick):
            raise InputError(
                f"{step.out} was made from other sources or settings. "
                "Choose another --out, or add --overwrite to replace it."
            )
        if found.inputs != stamp.inputs or is_quick:
            shutil.rmtree(step.out) if step.out.is_dir() else step.out.unlink()
        elif found.finished and step.kind != "corpus":
            return 0
    write_json(record, stamp)
    failed = _make(step, shared)
    write_json(record, replace(stamp, finished=not failed))
    return failed


def sources_by_name(sources: Mapping[str, str]) -> dict[str, set[str]]:
    """Sources with their titles, by each name that a row's `source` may call them."""
    known: dict[str, set[str]] = {}
    for source, title in sources.items():
        for name in names_of(source, title):
            known.setdefault(name, set()).add(source)
    return known


def _function(kind: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(harness, _FUNCTIONS[kind])
    return function


def _make(step: DataStep, shared: Mapping[str, Any]) -> int:
    if step.kind == "rounds":
        _make_rounds(step)
        return 0
    if step.kind == "rows":
        write_table(step.out, rows_behind(step, shared.get("encoding")))
        return 0
    function = _function(step.kind)
    has_model = step.kind == "corpus" or step.options.keys() & {"smart_filter", "model"}
    taken = [key for key in option_names(function) if has_model or key == "encoding"]
    options = {key: shared[key] for key in taken if shared.get(key) is not None}
    options |= step.options
    if step.kind == "corpus":
        _drop_the_missing(step.out)
        return len(function(step.out, *step.sources, **options).failed)
    made = function(*step.sources, out=step.out, overwrite=True, **options)
    for note in getattr(made, "notes", ()):
        log.info("%s", note)
    return int(made.failed)


def _drop_the_missing(corpus: Path) -> None:
    """Adding never deletes, but a study's corpus stands for its sources as they are now."""
    if is_corpus(corpus):
        with opened(corpus) as store:
            gone = [each.name for each in store.origins().values() if is_gone(each.location)]
        if gone:
            harness.corpus_remove(corpus, *gone)


def _make_rounds(step: DataStep) -> None:
    size, chunks = step.options["size"], step.options["chunks"]
    files = harness.corpus_export(step.sources[0], step.out, round_size=size, chunks=chunks)
    if len(files) < len(step.rounds):
        raise InputError(
            f"The corpus fills {len(files)} rounds of {size} documents, not {len(step.rounds)}. "
            "Lower `count` or `size`, or add documents."
        )
    if len(files) > len(step.rounds):
        log.warning("The rounds take only the first %d documents of the corpus.", size * len(step.rounds))
    # Past 99 rounds the export's numbers are wider.
    for file, place in zip(files, step.rounds, strict=False):
        file.replace(place)
    for file in files[len(step.rounds) :]:
        file.unlink()


def rows_behind(step: DataStep, encoding: str | None) -> list[Mapping[str, Any]]:
    """The rows whose id is named in the test items' column `source`."""
    rows, items = (
        Table(step.sources[0], encoding=encoding).rows(),
        Table(step.options["behind"], encoding=encoding).rows("source"),
    )
    known = sources_by_name({row.id: "" for row in rows})
    wanted = set()
    for item in items:
        # make-cloze writes FILE#ID.
        if not (meant := meant_by(item.text("source").rpartition("#")[2], known)):
            raise InputError(f"{item.where}: its source is no id in {step.sources[0]}. Give it a row's id.")
        wanted |= meant
    return [row.cells for row in rows if row.id in wanted]
