"""`harness.check`: a ready-made study of one fine-tune against its base."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import harness
from harness import Comparison, Contestant, InputError, Metric, Run, Table
from harness.comparison import Scored, compare_items, parse_margin
from harness.files import fingerprint
from harness.planning import find_tasks
from harness.runner import model_option_names, open_contestant
from harness.statistics import NotSequentialError
from harness.store import DEFAULT_RUNS, read_lineage
from harness.store.studies import write_study
from harness.tables import data_path
from harness_leaderboard.build import update_site
from harness_leaderboard.publish import check_site
from harness_plugins.check import GENERAL_TASKS
from harness_plugins.check.checkpoints import choose_checkpoint
from harness_plugins.check.report import report_of
from harness_plugins.check.results import CheckResult, Contamination
from harness_plugins.corpus.store import is_corpus
from harness_plugins.studies.data_steps import DataStep, make_data
from harness_plugins.studies.schema import given_options
from harness_tasks.detection import task_for

log = logging.getLogger(__name__)

_FREE_TEXT_TASKS = ("short_qa", "open_qa")


def check(
    model: str | Path,
    *,
    base: str | Path | None = None,
    data: Any = None,
    task: str | None = None,
    system: str | Path | None = None,
    docs: str | Path | None = None,
    writer: str | None = None,
    general: Sequence[str] = (),
    train: Sequence[str | Path] = (),
    checkpoints: bool = False,
    margin: str | float = 0.05,
    limit: int | None = None,
    grader: str | None = None,
    task_options: Mapping[str, Any] = {},
    model_options: Mapping[str, Any] = {},
    encoding: str | None = None,
    dtype: str | None = None,
    device: str | None = None,
    base_url: str | None = None,
    runs: str | Path = DEFAULT_RUNS,
    site: str | Path = "site",
) -> CheckResult:
    """Compare a fine-tuned model with its base: what it learnt, what it forgot, and how it behaves.

    Args:
        base: The model to compare it with. By default the one that it was fine-tuned from.
        data: Your own test questions.
        task: The task for --data. By default it is chosen from the columns.
        system: The system prompt for your domain's questions, as text or a file.
        docs: Your documents. They give test items where there is no --data, and a comparison with RAG.
        writer: A chat model that writes questions from --docs. Without one, cloze items are made.
        general: The tasks that test for forgetting, in place of the built-in ones. lm-eval's work too.
        train: The training data, to look for test items in. By default what the model's lineage names.
        checkpoints: Check every checkpoint in the folder, and say which to keep.
        margin: The largest loss that does not matter, as a share (0.05 or 5%), or in bits per byte.
        limit: Use a sample of this many items of each task.
        grader: A chat model that grades prose answers, in place of the local entailment model.
        site: The folder of the site that gets its page.
    """
    runs, site = Path(runs).expanduser(), Path(site).expanduser()
    check_site(site)
    allowed = parse_margin(margin, Metric("a rate"))
    assert allowed is not None
    if (writer and (docs is None or data is not None)) or ((task or task_options) and data is None):
        raise InputError("--writer goes with --docs and no --data, and --task and -T go with --data.")
    if system and data is None and docs is None:
        raise InputError("--system is for your domain's questions. Add --data or --docs.")
    for name in general:  # A misspelt name is reported before the slow part.
        find_tasks(name, encoding)
    shared = {"dtype": dtype, "device": device, "base_url": base_url, "runs": runs, "encoding": encoding}
    if data is not None and not task:
        layout = {key: task_options[key] for key in ("columns", "sheet") if key in task_options}
        task = task_for(Table(data, encoding=encoding, **given_options(Table, layout)))
    options = {**shared, "model_options": model_options, "limit": limit, "checkpoints": checkpoints}
    models, has_logprobs = _models(model, base, options)
    options["with_base"] = base is None

    corpus = made = None
    if docs is not None:
        corpus, made = _from_documents(docs, data is None, writer, shared)
        if made:
            data, task = made, "short_qa" if writer else "askhist_cloze"
    domain: list[Run] = []
    with_rag: list[Run] = []
    if task:
        own = {"scorers": "behaviour"} if task in _FREE_TEXT_TASKS else {}
        asked = {**options, "data": data, "task_options": {**own, **task_options}, "grader": grader}
        asked["system"] = system
        domain = harness.evaluate(task, models, margin=allowed, **asked)
    names = list(general) or [name for name in GENERAL_TASKS if has_logprobs or name != "general_text"]
    try:
        kept = harness.evaluate(names, models, margin=allowed, until_verdict=True, **options)
    except NotSequentialError:
        kept = harness.evaluate(names, models, margin=allowed, **options)

    in_domain, outside = (harness.compare(*each, margin=allowed) if each else [] for each in (domain, kept))
    choice = choose_checkpoint(domain, in_domain, outside) if checkpoints else None
    name = (choice and choice.keep) or kept[-1].model
    tuned = next((run for run in domain if run.model == name), None)
    if task and tuned and corpus and task != "perplexity":
        pair = [run.manifest.model for run in (domain[0], tuned)]
        alone = {**asked, "with_base": False, "checkpoints": False}
        with_rag = harness.evaluate(
            task,
            [Contestant(each.spec, name=each.name) for each in pair],
            margin=allowed,
            rag=str(corpus),
            **alone,
        )
    result = CheckResult(
        model=name,
        base=kept[0].model,
        margin=allowed,
        domain=in_domain,
        general=outside,
        rag=[each for run in with_rag if tuned for each in _without_deciding(tuned, run, allowed)],
        contamination=_contamination(domain[0], tuned, train, encoding, allowed) if tuned else None,
        checkpoint=choice,
        questions=made,
        runs=[*domain, *with_rag, *kept],
    )
    write_study(runs, report := report_of(result, domain, with_rag, kept))
    return replace(result, report=update_site(runs, site).studies[report.name])


def _models(model: str | Path, base: str | Path | None, options: Mapping[str, Any]) -> tuple[list[Any], bool]:
    """The models to name to `evaluate`, and whether all of them give log-probabilities."""
    specs = [str(each) for each in (base, model) if each is not None]
    if len(set(specs)) < len(specs):
        raise InputError(f"--base is {base} too. Name the model that it was fine-tuned from.")
    given = options["model_options"]
    opened = [
        open_contestant(
            Contestant(spec, {key: given[key] for key in given.keys() & model_option_names(spec, ())}),
            options,
        )
        for spec in specs
    ]
    if base is None and not opened[0][0].profile.base:
        raise InputError(f"{model} does not say what it was fine-tuned from. Name that model with --base.")
    return specs, all("logprobs" in each.supports for _, each in opened)


def _from_documents(
    docs: str | Path, needs_items: bool, writer: str | None, shared: Mapping[str, Any]
) -> tuple[Path, Path | None]:
    """A corpus of the documents, and test items made from them. Both are made again only if they change."""
    source = data_path(docs).resolve()
    if not source.exists():
        raise InputError(f"There is no {docs}. Give --docs a file, a folder or a corpus.")
    folder = shared["runs"] / "checks" / f"{source.stem}-{fingerprint([str(source), writer])[:8]}"
    steps = [] if is_corpus(source) else [DataStep("corpus", "corpus", [str(source)], {}, folder / "corpus")]
    corpus = steps[0].out if steps else source
    if needs_items:
        options = {"model": writer} if writer else {}
        items = DataStep("questions", "qa" if writer else "cloze", [str(source)], options, folder)
        # Changed documents get a new file, so that the user's edits to the old one are not lost.
        steps.append(replace(items, out=folder / items.inputs[:8] / "questions.csv"))
    for step in steps:
        if failed := make_data(step, shared, overwrite=False):
            raise InputError(
                f"{failed} parts of {docs} could not be used, as said above. Mend or remove them."
            )
    return corpus, steps[-1].out if needs_items else None


def _without_deciding(tuned: Run, with_rag: Run, margin: float) -> list[Comparison]:
    found = harness.compare(tuned, with_rag, margin=margin)
    return [replace(each, decides=False) for each in found if each.decides]


def _contamination(
    base: Run, tuned: Run, train: Sequence[str | Path], encoding: str | None, margin: float
) -> Contamination | None:
    """None where the training data is not known."""
    sources = list(train) or _training_sources(tuned)
    if not sources:
        return None
    [found] = harness.overlap(tuned, train=sources, encoding=encoding)
    leaked = {match.id for match in found.matches}
    a, b = [Scored.of(run, [item for item in run.items() if item.id not in leaked]) for run in (base, tuned)]
    clean = compare_items(tuned.summary.definitions[0], a, b, margin) if leaked and a.items else None
    return Contamination([str(each) for each in sources], sorted(leaked), found.n, clean)


def _training_sources(run: Run) -> list[str]:
    """What the model's lineage names, and those of the models that it continues."""
    sources: list[str] = []
    folder, seen = Path(run.manifest.model.spec.removeprefix("vllm:").removeprefix("hf:")).expanduser(), set()
    while folder not in seen and (lineage := read_lineage(folder)):
        seen.add(folder)
        start = folder.resolve() / lineage.working_folder if lineage.working_folder else Path()
        for source in (each for data in lineage.data if data.role != "held_out" for each in data.sources):
            if not (found := _found_from(start, source)):
                log.warning(
                    "The training data %s is gone, so contamination is not checked. Name it with --train.",
                    source,
                )
                return []
            sources.append(found)
        folder = Path(lineage.parent.spec)
    return list(dict.fromkeys(sources))


def _found_from(start: Path, source: str) -> str | None:
    """A source that was named in another folder, as this one can name it. A sheet or split may follow it."""
    if source.startswith(("hf:", "bundled:")):
        return source
    for folder in (start, Path()):  # The model may have been moved without its data.
        if any((folder / data_path(each)).exists() for each in (source, source.rpartition(":")[0] or source)):
            return source if folder.resolve() == Path.cwd() else os.path.normpath(folder / data_path(source))
    return None
