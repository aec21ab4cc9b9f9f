"""Asks a model whether each question is a good one."""

import logging
import re
from pathlib import Path

from harness import Decoding, Failure, Generate, InputError, Logprobs, Output, Prompt, Result, Shot
from harness.runner import CachedRunner
from harness.tables import read_text
from harness_plugins.curation.reddit.filters import Filter, asks
from harness_plugins.curation.reddit.threads import RedditThread, Threads

log = logging.getLogger(__name__)

CRITERIA = """A good question
- asks about a fact, an event, a person or a practice, or about how such things can be known
- is not about the writer's own life or plans
- does not presume its answer
- does not ask for books or other recommendations
- says nothing hateful
- is not a poll of opinions or favourites"""
_EXAMPLES = {
    "Why did the Hanseatic League lose its hold on Baltic trade?": "yes",
    "Which general of all time do you admire most?": "no",
    "How do scholars date a manuscript that names no year?": "yes",
    "Can anyone suggest something to read about the Incas?": "no",
    "Isn't it obvious that everything in the textbooks is a lie?": "no",
    "How was ice stored through the summer before refrigerators?": "yes",
}
_MAX_CRITERIA_BYTES = 1 << 20
_ASKED = "Post: {}\nIs this a good question? Reply yes or no."
_DECODING = Decoding(max_tokens=512, first_line=True)
_VERDICT = re.compile(r"\W*(?:(?:answer|verdict)\W+)?(yes|no|是|否)(?![\w/'’]| \w)(.*)", re.IGNORECASE)


def read_criteria(path: str | Path | None, encoding: str | None) -> str:
    if path is None:
        return CRITERIA
    if not (text := read_text(Path(path).expanduser(), _MAX_CRITERIA_BYTES, encoding).strip()):
        raise InputError(f"{path} is empty. Write in it what makes a question good.")
    return text


def apply_smart_filter(threads: Threads, runner: CachedRunner, model: str, criteria: str) -> None:
    ids, by_likelihood = threads.ids, "logprobs" in runner.model(model, "generate").supports
    prompts = ((name, _prompt(threads.thread(name), criteria)) for name in ids)
    results = runner(
        model,
        [
            Logprobs(name, prompt, (" yes", " no", " Yes", " No"))
            if by_likelihood
            else Generate(name, prompt, _DECODING)
            for name, prompt in prompts
        ],
    )
    for name, result in zip(ids, results, strict=True):
        if why := _filter_for(result):
            threads.remove(name, why)
    if failure := next((each for each in results if isinstance(each, Failure)), None):
        log.warning("The smart filter's first failure: %s", failure.error)


def _prompt(thread: RedditThread, criteria: str) -> Prompt:
    question = thread.title if asks(thread.title) else f"{thread.title}\n{thread.body}"
    # The examples follow our criteria, and might go against a user's.
    examples = _EXAMPLES if criteria == CRITERIA else {}
    return Prompt(
        _ASKED.format(question),
        instruction=f"You choose questions from a forum for a dataset.\n\n{criteria}",
        shots=tuple(Shot(_ASKED.format(text), verdict) for text, verdict in examples.items()),
        cues=("", "\nReply:"),
    )


def _filter_for(result: Result) -> Filter | None:
    if isinstance(result, Failure):
        return Filter.FAILED
    good = _likelier(result) if result.logprobs else _written(result)
    return Filter.UNCLEAR if good is None else None if good else Filter.REJECTED


def _likelier(output: Output) -> bool | None:
    yes, no = ([each for each in output.logprobs[side::2] if each is not None] for side in (0, 1))
    return max(yes) > max(no) if yes and no and max(yes) != max(no) else None


def _written(output: Output) -> bool | None:
    """A verdict opens the reply and stands alone, as it does not in "No idea" or "yes or no"."""
    found = _VERDICT.match(output.text.strip())
    if not found or output.finish == "refusal" or _VERDICT.fullmatch(found[2]):
        return None
    return found[1].lower() in ("yes", "是")
