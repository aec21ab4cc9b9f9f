"""Tokenizes rows. Evaluation's code renders the prompts, so a model learns what it will be asked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from harness import InputError, Message, Prompt
from harness.replies import split_reasoning
from harness_adapters.local import ChatTemplate, PromptTokenizer, Tokens
from harness_plugins.training.rows import Completion, Document, Example, as_message

IGNORE_INDEX = -100
"""The label of a token that has no loss."""

_PLACEHOLDER = "AnswerPlaceholder"
_ANSWERED = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _PLACEHOLDER}]


@dataclass(frozen=True)
class RowTokenizer:
    tokenizer: PromptTokenizer
    max_length: int
    counts: Counter[str]
    """Counts the rows that are cut, dropped, or rendered in thinking mode."""

    def answers(self, prompt: Prompt, *completions: Completion) -> tuple[Tokens, list[Tokens]] | None:
        """A prompt's tokens, and each answer's up to its end token. None if the prompt leaves no room."""
        replies = [
            replace(each, content=self._without_end(each.content)) for each in map(as_message, completions)
        ]
        encode = self._encode_chat if self.tokenizer.is_chat(prompt) else self._encode_text
        asked, answers = encode(prompt, replies)
        if (room := self.max_length - len(asked)) <= 0:
            self.counts["dropped"] += 1
            return None
        # An answer that is cut gets no end token, or the model would learn to stop in mid-sentence.
        self.counts["cut"] += max(map(len, answers)) > room
        return asked, [each[:room] for each in answers]

    def labelled(self, example: Example) -> list[tuple[Tokens, Tokens]]:
        """Tokens and labels. A conversation's turn joins the row before it, if it continues that row."""
        rows: list[tuple[Tokens, Tokens]] = []
        for turn in (*example.earlier, example):
            if (encoded := self.answers(turn.prompt, turn.completion)) is None:
                break
            prompt, (answer,) = encoded
            labels = np.concatenate([np.full_like(prompt, IGNORE_INDEX), answer])
            if rows and _starts_with(prompt, rows[-1][0]):
                before = rows.pop()[1]
                labels[: len(before)] = before
            rows.append((np.concatenate([prompt, answer]), labels))
        return rows

    def stream(self, documents: Iterable[Document]) -> Iterator[Tokens]:
        """Each document between its BOS and EOS tokens. Where those are the same, one stands for both."""
        for number, document in enumerate(documents):
            tokens = _joined(self.tokenizer.encode_document(self._without_end(document.text)), [self._eos])
            yield tokens[1:] if number and tokens[0] == self._eos else tokens

    def blocks(self, stream: Sequence[Tokens]) -> list[Tokens]:
        """Packed rows. A first token is not predicted, so it repeats the last of the row before."""
        tokens = np.concatenate(stream)
        return [tokens[at : at + self.max_length] for at in range(0, len(tokens) - 1, self.max_length - 1)]

    def _encode_text(self, prompt: Prompt, replies: Sequence[Message]) -> tuple[Tokens, list[Tokens]]:
        text = self.tokenizer.render(prompt)
        space = "" if text[-1:].isspace() else " "
        reasonings = (each.reasoning and f"<think>\n{each.reasoning}\n</think>\n\n" for each in replies)
        turns = [space + before + each.as_text() for before, each in zip(reasonings, replies, strict=True)]
        wholes, start = self.tokenizer.encode_choices(text, turns)
        return wholes[0][:start], [_joined(whole[start:], [self._eos]) for whole in wholes]

    def _encode_chat(self, prompt: Prompt, replies: Sequence[Message]) -> tuple[Tokens, list[Tokens]]:
        """The generation prompt as evaluation sends it, and the rest of each turn as the template has it."""
        template = self.tokenizer.template
        assert template
        replies = list(map(self._with_reasoning_apart, replies))
        if prompt.answer_start and not any(each.reasoning or each.tool_calls for each in replies):
            text, turns = self.tokenizer.render(prompt), [f" {each.content}" for each in replies]
        else:
            if self._thinking_template and any(each.reasoning for each in replies):
                template = self._thinking_template
                self.counts["thinking_mode"] += 1
            if start := prompt.answer_start:
                prompt = replace(prompt, answer_start="")
                replies = [replace(each, content=f"{start} {each.content}") for each in replies]
            text = template.render(prompt.as_messages(), prompt.tools)
            turns = [_assistant_turn(template, prompt, text, each) for each in replies]
        asked, answers = self._encode_apart(text, turns)
        return asked, [self._ended(tokens, each) for tokens, each in zip(answers, replies, strict=True)]

    def _encode_apart(self, text: str, turns: Sequence[str]) -> tuple[Tokens, list[Tokens]]:
        """No token spans the boundary, such as one for two line breaks: a model can't generate it there."""
        tokenizer = self.tokenizer
        encoded = tokenizer.tokenize([text, *(text + each for each in turns)])
        own = encoded[text]
        answers = []
        for turn in turns:
            if _starts_with(whole := encoded[text + turn], own):
                answers.append(whole[len(own) :])
            elif (
                tokenizer.decode_after(
                    own, (alone := tokenizer.tokenize([turn])[turn]).tolist(), keep_special=True
                )
                == turn
            ):
                answers.append(alone)
            else:  # This tokenizer puts a space before a text of its own.
                wholes, start = tokenizer.encode_choices(text, turns)
                return wholes[0][:start], [each[start:] for each in wholes]
        return tokenizer.as_prompt(own), answers

    def _ended(self, tokens: Tokens, reply: Message) -> Tokens:
        """A turn with tool calls may have an end token of its own, such as gpt-oss's <|call|>."""
        if reply.tool_calls and tokens[-1] in self.tokenizer.end_tokens:
            return tokens
        return _joined(tokens, self._end_of_turn)

    def _with_reasoning_apart(self, reply: Message) -> Message:
        """Reasoning that is written out in a completion goes where this template puts reasoning."""
        if reply.reasoning or not self._frames_reasoning:
            return reply
        reasoning, answer = split_reasoning(reply.content)
        if reasoning and not (answer or reply.tool_calls):
            raise InputError(
                f"The completion {reply.content[:40]!r} has reasoning and no answer after it. "
                "Close its reasoning block and add the answer, or delete the row."
            )
        return replace(reply, reasoning=reasoning, content=answer)

    @cached_property
    def _frames_reasoning(self) -> bool:
        """Whether every turn of the template has reasoning markers, which a completion must not repeat."""
        template = self.tokenizer.template
        return bool(template and (template.before_answer().strip() or _skips_reasoning(template)))

    @cached_property
    def _thinking_template(self) -> ChatTemplate | None:
        """Where the generation prompt closes the reasoning block, the template with thinking turned on."""
        template = self.tokenizer.template
        if not (template and _skips_reasoning(template)):
            return None
        thinking = ChatTemplate(self.tokenizer.hf_tokenizer, thinking=True)
        return None if _skips_reasoning(thinking) else thinking

    @cached_property
    def _end_of_turn(self) -> list[int]:
        """The special tokens that close a turn, up to one that stops generation. Else the EOS token."""
        template, tokenizer = self.tokenizer.template, self.tokenizer
        assert template
        special = set(tokenizer.special_tokens.values()) | tokenizer.end_tokens
        # GLM closes a turn only by opening the next.
        for messages in (_ANSWERED, [*_ANSWERED, _ANSWERED[0]]):
            text = template.render(messages, add_generation_prompt=False).partition(_PLACEHOLDER)[2].lstrip()
            closing = list(takewhile(special.__contains__, tokenizer.tokenize([text])[text].tolist()))
            for at, token in enumerate(closing):
                if token in tokenizer.end_tokens:
                    return closing[: at + 1]
        return [self._eos]

    @cached_property
    def _eos(self) -> int:
        known = (self.tokenizer.hf_tokenizer.eos_token_id, *sorted(self.tokenizer.end_tokens))
        if (end := next((token for token in known if token is not None), None)) is None:
            raise InputError("The model has no end token, so it can't learn to stop. Give its tokenizer one.")
        return int(end)

    @cached_property
    def _end_texts(self) -> list[str]:
        return [self.tokenizer.hf_tokenizer.decode([token]) for token in self.tokenizer.end_tokens]

    def _without_end(self, text: str) -> str:
        """Data made for other trainers often has the end token written out."""
        for end in self._end_texts:
            text = text.removesuffix(end) or text
        return text


def _assistant_turn(template: ChatTemplate, prompt: Prompt, asked: str, reply: Message) -> str:
    """What the model must write after the generation prompt `asked`, without the usual end of a turn."""
    if not reply.tool_calls:
        return template.before_answer(reply.reasoning) + reply.content

    def finished(message: Message) -> str:
        messages = [*prompt.as_messages(), message.as_dict()]
        return template.render(messages, prompt.tools, add_generation_prompt=False)

    before, _, closing = finished(Message("assistant", _PLACEHOLDER)).rpartition(_PLACEHOLDER)
    if (calling := finished(replace(reply, reasoning=""))).startswith(before):
        return template.before_answer(reply.reasoning) + calling.removeprefix(before).removesuffix(closing)
    # As in gpt-oss, a call may have another header than an answer.
    if (calling := finished(reply)).startswith(asked) and reply.reasoning in calling[len(asked) :]:
        return calling.removeprefix(asked).removesuffix(closing)
    raise InputError(
        "The model's chat template renders this turn with tool calls in a way that the model could not "
        f"generate after its prompt: {prompt.question[:40]!r}. Leave out the rows with tool calls."
    )


def _skips_reasoning(template: ChatTemplate) -> bool:
    """Whether the generation prompt ends with a closed reasoning block."""
    return template.render(_ANSWERED[:1]).rstrip().endswith(tuple(each.close for each in template.formats))


def _starts_with(tokens: Tokens, prefix: Tokens) -> bool:
    return np.array_equal(tokens[: len(prefix)], prefix)


def _joined(tokens: Tokens, more: Sequence[int]) -> Tokens:
    return np.concatenate([tokens, np.array(more, dtype=tokens.dtype)])
