"""A model's chat template: rendering conversations, and the markers that it puts around a reply.

Templates are programs, and share no convention beyond their inputs. So what one does is found by rendering
small conversations with placeholder text and looking where the placeholders land.
"""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from harness import InputError
from harness.errors import one_line
from harness.replies import REASONING_FORMATS, ReasoningFormat, split_reasoning

Messages = Sequence[Mapping[str, Any]]
Tools = Sequence[Mapping[str, Any]]

_THINKING_SWITCHES = ("enable_thinking", "thinking")
# Other names under which templates read a message's `reasoning_content`.
_REASONING_KEYS = ("thinking", "reasoning")
_FIXED_DATE = datetime(2025, 1, 1)
_QUESTION, _ANSWER, _REASONING, _PLACEHOLDER = "QuestionText", "AnswerText", "ReasoningText", "Placeholder"
_USER = {"role": "user", "content": _QUESTION}
_TOOL = {
    "type": "function",
    "function": {"name": _PLACEHOLDER, "description": "", "parameters": {"type": "object", "properties": {}}},
}
_CALL = {"type": "function", "id": "123456789", "function": {"name": "f", "arguments": {"a": _PLACEHOLDER}}}
_CALLING = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
_RESULT = {"role": "tool", "name": "f", "tool_call_id": "123456789", "content": _ANSWER}


class RefusedConversationError(InputError):
    """A working template raises for one conversation, such as one whose roles don't alternate."""


class ChatTemplate:
    """The template of a transformers tokenizer. `thinking` turns its reasoning on or off."""

    def __init__(self, hf_tokenizer: Any, thinking: bool | None = None) -> None:
        self._hf_tokenizer = hf_tokenizer
        self._thinking = thinking
        self._skip_reasoning = ""
        # A tokenizer may have a second template for conversations with tools.
        self._source = _with_fixed_date(hf_tokenizer.get_chat_template())
        self._source_with_tools = _with_fixed_date(hf_tokenizer.get_chat_template(tools=[_TOOL]))
        # Templates of multimodal models may take text only as a list of typed parts.
        self._typed_parts = False
        if _QUESTION not in self._try([_USER]):
            self._typed_parts = True
            self._typed_parts = _QUESTION in self._try([_USER])
        if thinking is False and self.opens_reasoning:
            # This template has no switch, so we close the block that it opens.
            self._skip_reasoning = self.before_answer()
            del self._generation_prompt, self._turns, self.opens_reasoning

    def render(self, messages: Messages, tools: Tools = (), *, add_generation_prompt: bool = True) -> str:
        """The conversation as text. One of which the template would leave out a part is refused."""
        self.check(messages, tools)
        if any(each.get("tool_calls") for each in messages) and self._wants_json_arguments:
            messages = list(map(_with_json_arguments, messages))
        try:
            return self._apply(messages, tools, add_generation_prompt)
        # A template is a program, and can raise anything.
        except Exception as error:
            if not self._try([_USER]):
                raise InputError(
                    f"The model's chat template fails ({one_line(error)}). Repair it."
                ) from error
            raise RefusedConversationError(
                f"The model's chat template refuses this conversation ({one_line(error)}). Change its turns."
            ) from error

    def before_answer(self, reasoning: str = "") -> str:
        """What the model writes between the generation prompt and its answer, with this reasoning."""
        direct, reasoned = self._turns
        if direct is not None and not reasoning:
            return direct
        if reasoned is not None and (reasoning or self.opens_reasoning):
            return reasoned.replace(_REASONING, reasoning)
        # Some templates drop reasoning from a finished turn, or know nothing of it.
        if opened := self._open_format(self._generation_prompt):
            return f"{reasoning}\n{opened.close}\n\n"
        if not reasoning:
            return ""
        usual = next(
            (each for each in self.formats if each.open and each.open in self._source), self.formats[0]
        )
        return f"{usual.open}\n{reasoning}\n{usual.close}\n\n"

    def split(self, reply: str) -> tuple[str, str]:
        """The reasoning and the answer in what the model writes after the generation prompt."""
        reasoning, answer = split_reasoning(reply, self.opens_reasoning, self.formats)
        return reasoning, answer.removesuffix(self.end_of_turn)

    @cached_property
    def opens_reasoning(self) -> bool:
        """Whether the generation prompt ends inside a reasoning block."""
        return self._open_format(self._generation_prompt) is not None

    @cached_property
    def formats(self) -> tuple[ReasoningFormat, ...]:
        """The known reasoning formats, and the template's own if it is none of them."""
        direct, reasoned = self._turns
        opening, _, closing = (reasoned or "").partition(_REASONING)
        if not (opening.strip() and closing.strip()) or any(
            each.close in closing for each in REASONING_FORMATS
        ):
            return REASONING_FORMATS
        header = direct if direct and closing.endswith(direct) and closing != direct else ""
        # Such templates also put the closing marker between two tool calls.
        own = ReasoningFormat(
            opening.strip(), closing.removesuffix(header).strip(), header.strip(), reserved=False
        )
        return (*REASONING_FORMATS, own)

    @cached_property
    def end_of_turn(self) -> str:
        """The marker that follows an answer, such as `<|im_end|>`. Empty if there is none."""
        closed = self._try([_USER, {"role": "assistant", "content": _ANSWER}], add_generation_prompt=False)
        marker = re.match(r"\s*(<[^<>\s]+>|\[[^\[\]\s]+\])", closed.partition(_ANSWER)[2])
        return marker[1] if marker else ""

    @cached_property
    def _generation_prompt(self) -> str:
        return self._try([_USER]).rpartition(_QUESTION)[2]

    @cached_property
    def _turns(self) -> tuple[str | None, str | None]:
        """What a finished turn has between the generation prompt and the answer, without and with reasoning.

        None where the template does not render it as a continuation of the generation prompt.
        """

        def between(**fields: str) -> str | None:
            closed = self._try([_USER, {"role": "assistant", **fields}], add_generation_prompt=False)
            turn, found, _ = closed.rpartition(_QUESTION)[2].partition(_ANSWER)
            continues = found and turn.startswith(self._generation_prompt)
            return turn.removeprefix(self._generation_prompt) if continues else None

        reasoned = between(content=_ANSWER, reasoning_content=_REASONING)
        return between(content=_ANSWER), reasoned if _REASONING in (reasoned or "") else None

    @staticmethod
    def _open_format(prompt: str) -> ReasoningFormat | None:
        end = prompt.rstrip()
        return next((each for each in REASONING_FORMATS if each.open and end.endswith(each.open)), None)

    def check(self, messages: Messages, tools: Tools) -> None:
        """Refuse a system turn, tools or tool calls that the template rejects or would silently drop."""
        if any(each["role"] == "system" for each in messages) and not self._takes_system:
            raise InputError(
                "The model's chat template takes no system turn. Move the system prompt into the first "
                "user turn, or leave it out."
            )
        if tools and not self._takes_tools:
            raise InputError(
                "The model's chat template has no place for tools, so the model would never see them. "
                "Use a model that is trained for tool calls, or describe the tools in the prompt."
            )
        if any(each.get("tool_calls") for each in messages) and not self._takes_tool_calls:
            raise InputError(
                "The model's chat template can't render tool calls and their results, which this "
                "conversation has. Use a model that is trained for tool calls."
            )

    @cached_property
    def _takes_system(self) -> bool:
        return _PLACEHOLDER in self._try([{"role": "system", "content": _PLACEHOLDER}, _USER])

    @cached_property
    def _takes_tools(self) -> bool:
        return _PLACEHOLDER in self._try([_USER], [_TOOL])

    @cached_property
    def _takes_tool_calls(self) -> bool:
        calling = _with_json_arguments(_CALLING) if self._wants_json_arguments else _CALLING
        text = self._try([_USER, calling, _RESULT], [_TOOL] if self._takes_tools else ())
        return _ANSWER in text and _PLACEHOLDER in text.partition(_QUESTION)[2]

    @cached_property
    def _wants_json_arguments(self) -> bool:
        """transformers' convention is a mapping, but some templates take OpenAI's JSON text."""
        return not self._try([_USER, _CALLING, _RESULT], [_TOOL] if self._takes_tools else ())

    def _try(self, messages: Messages, tools: Tools = (), *, add_generation_prompt: bool = True) -> str:
        """Empty if the template raises."""
        try:
            return self._apply(messages, tools, add_generation_prompt)
        except Exception:
            return ""

    def _apply(self, messages: Messages, tools: Tools, add_generation_prompt: bool) -> str:
        messages = [
            {**each, **dict.fromkeys(_REASONING_KEYS, each["reasoning_content"])}
            if "reasoning_content" in each
            else each
            for each in messages
        ]
        if self._typed_parts:
            messages = [{**each, "content": [{"type": "text", "text": each["content"]}]} for each in messages]
        text: str = self._hf_tokenizer.apply_chat_template(
            list(messages),
            tools=[dict(each) for each in tools] or None,
            chat_template=self._source_with_tools if tools else self._source,
            tokenize=False,
            add_generation_prompt=add_generation_prompt,
            **({} if self._thinking is None else dict.fromkeys(_THINKING_SWITCHES, self._thinking)),
        )
        return text + self._skip_reasoning if add_generation_prompt else text


def _with_json_arguments(message: Mapping[str, Any]) -> Mapping[str, Any]:
    def converted(call: Mapping[str, Any]) -> dict[str, Any]:
        arguments = call["function"]["arguments"]
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        return {**call, "function": {**call["function"], "arguments": text}}

    calls = message.get("tool_calls")
    return {**message, "tool_calls": list(map(converted, calls))} if calls else message


def _with_fixed_date(source: str) -> str:
    """A template that prints today's date would give other outputs tomorrow."""
    call = r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""
    return re.sub(call, lambda found: found[1] + _FIXED_DATE.strftime(found[2]) + found[1], source)
