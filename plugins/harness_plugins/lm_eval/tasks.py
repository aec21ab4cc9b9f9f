"""lm-eval's tasks and groups as ours, by name, pattern or file. lm-eval builds every request."""

import fnmatch
import io
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from lm_eval.defaults import DEFAULT_OTHER_SEED

from harness import (
    Decoding,
    Generate,
    InputError,
    Item,
    Logprobs,
    Preset,
    Prompt,
    Request,
    Table,
    Task,
    preset,
)
from harness.planning import CommonOptions
from harness_plugins.lm_eval import PREFIX, task_index
from harness_plugins.lm_eval.documents import choices_in
from harness_plugins.lm_eval.loading import Source, Suite, inside_lm_eval, load
from harness_plugins.lm_eval.task_files import is_yaml
from harness_plugins.lm_eval.translation import Chats, translate

log = logging.getLogger(__name__)


def build(
    name: str,
    /,
    data: Table | None = None,
    shots_data: str = "",
    limit: int | None = None,
    shots: int | None = None,
    fewshot_seed: int = DEFAULT_OTHER_SEED,
    instruction: str | None = None,
    chat: bool = False,
    max_tokens: int | None = None,
    stop: tuple[str, ...] | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    include_path: str = "",
    metadata: dict[str, Any] | None = None,
    confirm_run_unsafe_code: bool = False,
) -> Task:
    """The options that every task takes are named here, to mean what lm-eval's flags do in each subtask."""
    common = CommonOptions(
        limit=limit, shots=shots, max_tokens=max_tokens, stop=stop, temperature=temperature, top_p=top_p
    )
    if data and (data.columns or data.template or data.sheet):
        raise InputError("lm-eval's tasks read their own columns. Leave out columns, template and sheet.")
    paths = (str(data.source) if data else "", shots_data, include_path)
    folder, (documents, examples, included) = str(Path.cwd()), map(_absolute, paths)
    source = Source(name, folder, documents, examples, included, metadata or {}, confirm_run_unsafe_code)
    asked = _SuiteRequests(load(source))
    items: list[Item] = []
    with inside_lm_eval(name):
        for each, task in asked.suite.tasks.items():
            _configure(task, common, fewshot_seed)
            items += asked.add(each, limit, instruction, Chats() if chat else None)
    requests = (request for each in asked.by_document.values() for request in each.values())
    return Task(
        items,
        scorers=("lm_eval",),
        scorer_options={"definition": msgspec.to_builtins(source)},
        decoding=next((each.decoding for each in requests if isinstance(each, Generate)), Decoding()),
        requests=asked.requests,
        shots=max(task.config.num_fewshot or 0 for task in asked.suite.tasks.values()),
    )


@dataclass(frozen=True)
class _SuiteRequests:
    """The requests of each document, by name."""

    suite: Suite
    by_document: dict[tuple[str, int], dict[str, Generate | Logprobs]] = field(default_factory=dict)

    def add(
        self, name: str, limit: int | None, instruction: str | None, chat: Chats | None
    ) -> Iterator[Item]:
        task = self.suite.tasks[name]
        # lm-eval draws a progress bar for each task, whether or not there is a terminal.
        with redirect_stderr(io.StringIO()):
            task.build_all_requests(
                limit=limit,
                system_instruction=instruction,
                apply_chat_template=bool(chat),
                fewshot_as_multiturn=True,
                chat_template=chat and chat.render,
            )
        by_number = defaultdict(list)
        for instance in task.instances:
            by_number[instance.doc_id].append(instance)
        for number, doc in task.doc_iterator(limit=limit):
            instances = sorted(by_number[number], key=lambda each: each.idx)
            found = translate(instances, prompt=chat.prompt if chat else Prompt.raw)
            first = self.suite.first_request
            names = [first, *(f"{first} {n}" for n in range(2, len(found.requests) + 1))]
            self.by_document[name, number] = dict(zip(names, map(_spaced, found.requests), strict=True))
            choices = choices_in([each.args for each in instances])
            question = text if isinstance(text := task.doc_to_text(doc), str) else "\n".join(choices)
            item = self.suite.layout.item(name, number, doc, task.doc_to_target(doc), question, choices)
            reads = [
                (instance.request_type, [(names[request], position) for request, position in places])
                for instance, places in zip(instances, found.places, strict=True)
            ]
            yield replace(item, data={**item.data, "instances": reads})

    def requests(self, item: Item, decoding: Decoding) -> Mapping[str, Request]:
        """With what the core and other plugins add: the seed, the sample's number and retrieved passages."""
        built = self.by_document[item.data["task"], item.data["doc_id"]]
        found: dict[str, Request] = {}
        for name, request in built.items():
            prompt = request.prompt
            if item.prompt.passages and prompt.question:
                prompt = replace(prompt, passages=item.prompt.passages)
            if isinstance(request, Generate):
                sample = decoding.sample * len(built) + request.decoding.sample
                request = Generate(
                    item.id, prompt, replace(request.decoding, seed=decoding.seed, sample=sample)
                )
            found[name] = replace(request, item=item.id, prompt=prompt)
        return found


def _configure(task: Any, given: CommonOptions, fewshot_seed: int) -> None:
    """As lm-eval's command applies its flags."""
    if given.shots and task.config.num_fewshot == 0:
        log.warning("%s is defined with no shots, so --shots leaves it so, as in lm-eval.", task.task_name)
    elif given.shots is not None:
        task.set_config("num_fewshot", given.shots)
    task.set_fewshot_seed(fewshot_seed)
    generation = {
        "max_gen_toks": given.max_tokens,
        "until": None if given.stops is None else list(given.stops),
        "temperature": given.temperature,
        "do_sample": None if given.temperature is None else given.temperature > 0,
        "top_p": given.top_p,
    }
    if task.config.output_type == "generate_until":
        changed = {key: value for key, value in generation.items() if value is not None}
        task.set_config("generation_kwargs", changed, update=True)


def _spaced(request: Generate | Logprobs) -> Generate | Logprobs:
    """lm-eval drops the space before a chat's choices, which a model with no template still needs."""
    if isinstance(request, Generate) or not request.prompt.chat or request.prompt.answer_start:
        return request
    return replace(
        request, continuations=tuple(f" {each.removeprefix(' ')}" for each in request.continuations)
    )


def _absolute(path: str) -> str:
    return path if not path or path.startswith("hf:") else str(Path(path).expanduser().resolve())


def factories(names: str) -> dict[str, Preset]:
    """By the names of their runs. No data is read until one is called."""
    if not names.strip(", "):
        raise InputError(f"{PREFIX} names no task. Add one, as in {PREFIX}arc_easy.")
    if is_yaml(names):
        sources = {_name_in(names): str(Path(names).resolve())}
    else:
        index = task_index.built_in()
        patterns = filter(None, map(str.strip, names.split(",")))
        # A name that is not found may yet be in an include_path, which only the factory is given.
        matched = (name for each in patterns for name in sorted(fnmatch.filter(index, each)) or [each])
        sources = {name: name for each in matched for name in task_index.expand_group(each, index)}
    return {
        PREFIX + name: preset(partial(build, source), f"{name}, as lm-eval asks and scores it.")
        for name, source in sources.items()
    }


def _name_in(file: str) -> str:
    with inside_lm_eval(file):
        config = task_index.settings(file)
    if not isinstance(name := config.get("group") or config.get("task"), str):
        raise InputError(f"{file} has no name. Add a line such as `task: my_task`, or `group:` for a list.")
    return name
