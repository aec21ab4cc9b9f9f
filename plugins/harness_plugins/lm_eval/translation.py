"""lm-eval's requests and conversations as ours, and our outputs as its responses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lm_eval.models.utils import normalize_gen_kwargs

from harness import Decoding, Generate, InputError, Logprobs, Output, Prompt, Shot

# Settings that we have no counterpart for, each with the values at which it does nothing.
_NEUTRAL_VALUES: Mapping[str, tuple[Any, ...]] = {
    "num_beams": (1,),
    "repetition_penalty": (1,),
    "skip_special_tokens": (True,),
    "top_k": (0, -1),
}


@dataclass(frozen=True)
class Translated:
    requests: list[Generate | Logprobs]
    places: list[list[tuple[int, int]]]
    """For each instance and each of its repeats: a request, and a continuation of that."""


def translate(
    instances: Sequence[Any], item: str = "", prompt: Callable[[str], Prompt] = Prompt.raw
) -> Translated:
    """Neighbours with one context become one request, whose context is tokenised and stored once."""
    requests: list[Generate | Logprobs] = []
    places = []
    context: tuple[int, str] | None = None
    for instance in instances:
        text, repeats = instance.args[0], instance.repeats or 1
        previous, context = context, (instance.doc_id, text)
        if instance.request_type == "generate_until":
            wanted = decoding(instance.args[1])
            # Greedy repeats are all alike, so they are asked once.
            samples = range(repeats if wanted.temperature else 1)
            places.append([(len(requests) + repeat % len(samples), 0) for repeat in range(repeats)])
            requests += [Generate(item, prompt(text), replace(wanted, sample=each)) for each in samples]
            continue
        if instance.request_type == "loglikelihood_rolling":
            last = Logprobs(item, Prompt.raw(""), (text,), rolling=True)
        elif context == previous and isinstance(before := requests[-1], Logprobs) and not before.rolling:
            requests.pop()
            last = replace(before, continuations=(*before.continuations, instance.args[1]))
        else:
            last = Logprobs(item, prompt(text), (instance.args[1],))
        places.append([(len(requests), len(last.continuations) - 1)] * repeats)
        requests.append(last)
    return Translated(requests, places)


def decoding(generation_kwargs: Mapping[str, Any]) -> Decoding:
    given = dict(normalize_gen_kwargs(dict(generation_kwargs)))
    sampling = given.pop("do_sample")
    temperature, top_p = float(given.pop("temperature", 0.0)), float(given.pop("top_p", 1.0))
    if not sampling:
        given.pop("top_k", None)
    elif not temperature:
        raise InputError("The task samples, but sets no temperature. Give one above 0.")
    stop = tuple(each for each in given.pop("until") if each)
    max_tokens = given.pop("max_gen_toks")
    for name, value in given.items():
        if value is not None and value not in _NEUTRAL_VALUES.get(name, ()):
            raise InputError(
                f"The task generates with {name}={value}, which harness can't do. "
                "Take that out of its generation_kwargs, or run it with lm-eval's own model."
            )
    return Decoding(
        max_tokens, stop, temperature=temperature, top_p=top_p if sampling else 1.0, reasoning_tokens=0
    )


def response(request_type: str, output: Output, continuation: int) -> Any:
    if request_type == "generate_until":
        return output.text
    if request_type == "loglikelihood_rolling":
        return output.logprobs[0]
    if not output.greedy:
        raise InputError("The model does not say which continuations are greedy, as lm-eval needs it to.")
    return output.logprobs[continuation], output.greedy[continuation]


class Chats:
    """Stands where lm-eval expects a chat template, and remembers the turns behind each text."""

    def __init__(self) -> None:
        self._prompts: dict[str, Prompt] = {}

    def render(self, messages: Sequence[Mapping[str, str]], add_generation_prompt: bool = True) -> str:
        instruction = "".join(each["content"] for each in messages if each["role"] == "system")
        turns: list[list[str]] = []
        for each in messages:
            if each["role"] == "user":
                turns.append([each["content"], ""])
            elif each["role"] == "assistant":
                turns[-1][1] = each["content"]
        *shots, (question, answer_start) = turns
        prompt = Prompt(
            question,
            answer_start,
            instruction.rstrip(),
            shots=tuple(Shot(asked, answer) for asked, answer in shots),
            cues=("", ""),
        )
        self._prompts[text := prompt.as_text()] = prompt
        return text

    def prompt(self, text: str) -> Prompt:
        """A text that the task put together by itself is one turn, and an empty one is no chat."""
        return self._prompts.get(text) or Prompt(text, chat=bool(text), cues=("", ""))
