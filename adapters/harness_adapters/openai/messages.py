"""A prompt as Chat Completions messages. The API can't prefill a reply, so that becomes an instruction."""

import json
import re
from dataclasses import replace
from typing import Any

from harness import Prompt, Shot
from harness.text import words

_FINISH = "Finish this sentence, and write nothing else:"
_PREAMBLE = re.compile(r"[^\n:：]{0,100}[:：]")


def chat_messages(prompt: Prompt) -> list[dict[str, Any]]:
    """The prompt's messages, with every `answer_start` turned into an instruction to finish it."""
    if not (prompt.chat or prompt.answer_start or prompt.system or prompt.history or prompt.tool_turns):
        return [{"role": "user", "content": prompt.as_text()}]
    shots = tuple(
        Shot(_with_instruction(s.question, s.answer_start), s.answer, context=s.context) for s in prompt.shots
    )
    question = _with_instruction(prompt.question, prompt.answer_start)
    # As in chat templates, reasoning is kept only after the last user turn, where DeepSeek requires it.
    history = tuple(replace(message, reasoning="") for message in prompt.history)
    asked = replace(prompt, question=question, answer_start="", shots=shots, history=history)
    return api_messages(asked.as_messages())


def api_messages(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """From transformers' form to the API's: arguments as JSON text, and an id on every call."""
    converted: list[dict[str, Any]] = []
    unanswered: list[str] = []
    for number, message in enumerate(messages):
        sent: dict[str, Any] = {
            key: message[key] for key in ("role", "content", "reasoning_content") if key in message
        }
        if calls := message.get("tool_calls"):
            # Mistral takes only ids of nine letters and digits.
            sent["tool_calls"] = [_api_call(call, f"c{number:04}{at:04}") for at, call in enumerate(calls)]
            unanswered = [call["id"] for call in sent["tool_calls"]]
        elif message["role"] == "tool":
            sent["tool_call_id"] = answered = message.get("tool_call_id") or next(iter(unanswered), "")
            unanswered = [each for each in unanswered if each != answered]
        elif message.get("name"):
            sent["name"] = message["name"]
        converted.append(sent)
    return converted


def after_start(reply: str, start: str) -> str:
    """What follows `start`, if the reply opens by repeating it; else the whole reply.

    Case, spacing and punctuation may differ, and a lead-in such as "The full sentence is:" may come first.
    """
    preamble = _PREAMBLE.match(reply)
    for begin in (0, preamble.end()) if preamble else (0,):
        if end := _end_of_repeat(reply, begin, start):
            punctuation = re.split(r"[^\W_]", start)[-1].strip()
            rest = reply[end:].lstrip("*")
            if punctuation and rest.lstrip().startswith(punctuation):
                rest = rest.lstrip().removeprefix(punctuation)
            return re.sub(r"^ ?(\.{3}|…)", "", rest)
    return reply


def _api_call(call: dict[str, Any], default_id: str) -> dict[str, Any]:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {
        "id": call.get("id") or default_id,
        "type": "function",
        "function": {"name": name, "arguments": text},
    }


def _end_of_repeat(reply: str, begin: int, start: str) -> int:
    letters = (at for at in range(begin, len(reply)) if reply[at].isalnum())
    end = 0
    for wanted in filter(str.isalnum, start):
        at = next(letters, None)
        if at is None or reply[at].casefold() != wanted.casefold():
            return 0
        end = at + 1
    # "India" does not repeat "In". Scripts without spaces have no such word boundary.
    pair = reply[end - 1 : end + 1]
    inside_word = len(pair) == 2 and pair.isalnum() and len(words(pair)) == 1
    return 0 if inside_word else end


def _with_instruction(question: str, start: str) -> str:
    return f"{question}\n\n{_FINISH} {start}".lstrip("\n") if start else question
