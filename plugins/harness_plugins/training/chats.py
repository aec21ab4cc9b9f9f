"""Chat messages in a table's cells, as OpenAI, trl and ShareGPT write them."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from harness import InputError, Row, Shot
from harness.tables import clean_text, fold
from harness_plugins.training.rows import Conversation, Example, Turn

_MOST_MESSAGES = 1000
_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model"), "assistant"),
}


def turns_in(row: Row, name: str) -> tuple[Turn, ...]:
    """The messages in a cell. There are none if it holds anything else."""
    messages = row.value(name)
    if not isinstance(messages, list) or not all(
        isinstance(each, dict) and ("role" in each or {"from", "value"} <= each.keys()) for each in messages
    ):
        return ()
    return tuple(_turn(each, row.where) for each in messages)


def last_answer(turns: Sequence[Turn], chat: bool, where: str) -> Example:
    """The last answer of a conversation, with all that leads up to it."""
    if len(turns) > _MOST_MESSAGES:
        raise InputError(f"{where} has over {_MOST_MESSAGES:,} messages. Split the conversation.")
    system = turns[0][1] if turns[0][0] == "system" else ""
    first = int(bool(system))
    spoken = turns[first:]
    in_order = all(role == due for (role, _), due in zip(spoken, cycle(("user", "assistant"))))
    if not spoken or len(spoken) % 2 or not in_order:
        roles = ", ".join(role for role, _ in turns[:12])
        raise InputError(
            f"{where} has the messages {roles}. After any system message, let user and assistant take turns, "
            "and end with the assistant."
        )
    shots = tuple(Shot(spoken[i][1], spoken[i + 1][1]) for i in range(0, len(spoken), 2))
    prompts = [
        Conversation(
            shot.question,
            instruction=system,
            shots=shots[:i],
            chat=chat,
            turns=tuple(turns[: first + 2 * i + 1]),
        )
        for i, shot in enumerate(shots)
    ]
    earlier = tuple(Example(prompt, shot.answer) for prompt, shot in zip(prompts[:-1], shots, strict=False))
    return Example(prompts[-1], shots[-1].answer, earlier=earlier)


def _turn(message: dict[str, Any], where: str) -> Turn:
    role = fold(str(message.get("role") or message.get("from")))
    content = message.get("content", message.get("value"))
    if role not in _ROLES:
        raise InputError(f"{where} has the unknown role {role[:30]!r}. Use system, user and assistant.")
    if message.get("tool_calls") or message.get("weight") == 0:
        raise InputError(f"{where} has a message with tool calls or a weight of 0. Keep plain messages only.")
    if isinstance(content, list):
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
            raise InputError(f"{where} has a message that is not all text. Leave out images and sound.")
        content = "".join(part["text"] for part in content)
    if not (text := clean_text(content)):
        raise InputError(f"{where} has an empty {_ROLES[role]} message. Fill it in or delete it.")
    return _ROLES[role], text
