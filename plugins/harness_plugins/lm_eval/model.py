"""Our models as one of lm-eval's. Importing this module registers it there as `harness`."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import lm_eval.models  # noqa: F401  Its own models are listed only while the registry is empty.
from lm_eval.api.model import LM
from lm_eval.api.registry import register_model

from harness import Failure, Generate, InputError, Request, open_model
from harness.files import fingerprint
from harness.progress import progress
from harness.runner import infer
from harness.store import request_key
from harness_plugins.lm_eval.translation import response, translate

_OPTION_NAMES = {"max_length": "window", "enable_thinking": "thinking"}
_LM_EVAL_DEFAULTS = {"dtype": "auto", "revision": "main", "device": "cuda:0"}
"""These values mean that the user chose nothing, so our own defaults apply."""


class HarnessLM(LM):
    """Takes our `-M` options, and those `model_args` of lm-eval's `hf` that have an equivalent."""

    def __init__(self, pretrained: str = "", peft: str = "", **arguments: Any) -> None:
        super().__init__()
        if not pretrained:
            raise InputError("No model is named. Add --model_args pretrained=FOLDER or a hub name.")
        options = {
            _OPTION_NAMES.get(name, name): value
            for name, value in arguments.items()
            if name not in ("batch_size", "max_batch_size") and value != _LM_EVAL_DEFAULTS.get(name)
        }
        self._spec = str(peft or pretrained)
        self._model = open_model(self._spec, **options, **({"base": pretrained} if peft else {}))

    def loglikelihood(self, requests: Sequence[Any]) -> list[Any]:
        return self._answer(requests)

    loglikelihood_rolling = generate_until = loglikelihood

    @property
    def tokenizer_name(self) -> str:
        return fingerprint(self._model.identity())

    def chat_template(self, chat_template: bool | str = False) -> str:
        if isinstance(chat_template, str):
            raise InputError("A chat template can't be chosen by name. Give --apply_chat_template no value.")
        return str(self._tokenizer.hf_tokenizer.get_chat_template())

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        template = self._tokenizer.template
        if add_generation_prompt:
            return str(template.render(chat_history))
        return f"{template.render(chat_history[:-1])}{template.before_answer()}{chat_history[-1]['content']}"

    def get_model_info(self) -> Mapping[str, Any]:
        return {"model_dtype": self._model.identity().get("dtype", "")}

    @property
    def _tokenizer(self) -> Any:
        tokenizer = getattr(self._model, "tokenizer", None)
        if tokenizer is None or tokenizer.template is None:
            raise InputError(f"{self._spec} has no chat template here. Leave out --apply_chat_template.")
        return tokenizer

    def _answer(self, instances: Sequence[Any]) -> list[Any]:
        # lm-eval lists an instance once for each of its repeats.
        distinct = list({id(each): each for each in instances}.values())
        found = translate(distinct)
        if missing := {each.kind for each in found.requests}.difference(self._model.supports):
            raise InputError(f"{self._spec} answers no {missing.pop()} requests. Choose a model that does.")
        # It is drawn from the generator that lm-eval's --seed sets.
        seed = random.getrandbits(31)
        asked: list[Request] = [
            replace(each, decoding=replace(each.decoding, seed=seed)) if isinstance(each, Generate) else each
            for each in found.requests
        ]
        keys = [request_key(each) for each in asked]
        waiting: dict[str, list[tuple[Any, int, int]]] = {key: [] for key in keys}
        for instance, places in zip(distinct, found.places, strict=True):
            for repeat, (request, position) in enumerate(places):
                waiting[keys[request]].append((instance, repeat, position))
        responses, errors = {}, {}
        by_key = dict(zip(keys, asked, strict=True))
        keys = list(by_key)
        # lm-eval has a cache of its own, and no runs folder.
        with progress(self._spec, len(keys)) as advance:
            for number, result in infer(self._model, list(by_key.values()), self._spec):
                advance()
                if isinstance(result, Failure):
                    errors[keys[number]] = result.error
                    continue
                for instance, repeat, position in waiting[keys[number]]:
                    responses[id(instance), repeat] = given = response(
                        instance.request_type, result, position
                    )
                    self.cache_hook.add_partial(instance.request_type, instance.args, given)
        if errors:
            key, error = next(iter(errors.items()))
            instance = waiting[key][0][0]
            raise InputError(
                f"{len(errors)} of {len(waiting)} requests failed, and lm-eval needs them all. "
                f"Document {instance.doc_id} of {instance.task_name}: {error} "
                "`harness eval` scores the others."
            )
        seen = Counter[int]()
        ordered = []
        for instance in instances:
            ordered.append(responses[id(instance), seen[id(instance)]])
            seen[id(instance)] += 1
        return ordered


register_model("harness")(HarnessLM)
