"""Puts a prompt to a chat that can't be handed the start of its own reply."""

import re
from dataclasses import replace

from harness import Prompt, Shot

_FINISH = "Finish this sentence, and write nothing else:"
_PREAMBLE = re.compile(r"[^\n:：]{0,100}[:：]")


def as_chat(prompt: Prompt) -> list[dict[str, str]]:
    """The prompt's messages, with every answer's start turned into an instruction to finish it."""
    if not prompt.chat and not prompt.answer_start:
        return [{"role": "user", "content": prompt.as_text()}]
    shots = tuple(
        Shot(_asking(s.question, s.answer_start), s.answer, context=s.context) for s in prompt.shots
    )
    question = _asking(prompt.question, prompt.answer_start)
    return replace(prompt, question=question, answer_start="", shots=shots).as_messages()


def after_start(reply: str, start: str) -> str:
    """What follows the sentence's start, if the reply opens by repeating it; else the whole reply.

    Case, spacing and marks may differ, and a lead-in such as "The full sentence is:" may come first.
    """
    preamble = _PREAMBLE.match(reply)
    for begin in (0, preamble.end()) if preamble else (0,):
        if end := _end_of_repeat(reply, begin, start):
            marks = re.split(r"[^\W_]", start)[-1].strip()
            rest = reply[end:].lstrip("*")
            if marks and rest.lstrip().startswith(marks):
                rest = rest.lstrip().removeprefix(marks)
            return re.sub(r"^ ?(\.{3}|…)", "", rest)
    return reply


def _end_of_repeat(reply: str, begin: int, start: str) -> int:
    letters = (at for at in range(begin, len(reply)) if reply[at].isalnum())
    end = 0
    for wanted in filter(str.isalnum, start):
        at = next(letters, None)
        if at is None or reply[at].casefold() != wanted.casefold():
            return 0
        end = at + 1
    # "In" is not repeated by "India".
    inside_word = end and re.fullmatch(r"[^\W_\u2e80-\uffff]{2}", reply[end - 1 : end + 1])
    return 0 if inside_word else end


def _asking(question: str, start: str) -> str:
    return f"{question}\n\n{_FINISH} {start}".lstrip("\n") if start else question
