"""Rows as tokens. Prompts go through evaluation's codec, so a model learns what it will be asked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness import InputError, Prompt, Shot
from harness_adapters.local import PromptTokenizer, Tokens
from harness_plugins.training.rows import Document, Example

IGNORE_INDEX = -100
"""The label of a token that has no loss."""

_MARK = "ANSWERMARK"


@dataclass(frozen=True)
class RowTokenizer:
    codec: PromptTokenizer
    max_length: int
    counts: Counter[str]
    """Gets the rows that are cut or dropped."""

    def answers(self, prompt: Prompt, *completions: str) -> tuple[Tokens, list[Tokens]] | None:
        """A prompt's tokens, and each answer's with one end token. None if the prompt leaves no room."""
        text = self.codec.render(prompt)
        if self.codec.is_chat(prompt):
            lead, end = self._chat_marks
            lead = " " if prompt.answer_start else lead
        else:
            lead, end = "" if text[-1:].isspace() else " ", self._end
        wholes, start = self.codec.encode_choices(text, [lead + self._unended(each) for each in completions])
        if start >= self.max_length:
            self.counts["dropped"] += 1
            return None
        # An answer that is cut gets no end token, or the model would learn to stop in mid-sentence.
        self.counts["cut"] += max(map(len, wholes)) >= self.max_length
        return wholes[0][:start], [
            np.append(whole, np.int32(end))[start : self.max_length] for whole in wholes
        ]

    def labelled(self, example: Example) -> list[tuple[Tokens, Tokens]]:
        """Tokens and labels. A conversation's answer joins the row before it, if it continues that row."""
        rows: list[tuple[Tokens, Tokens]] = []
        for turn in (*example.earlier, example):
            if (encoded := self.answers(turn.prompt, turn.completion)) is None:
                break
            prompt, (answer,) = encoded
            labels = np.concatenate([np.full_like(prompt, IGNORE_INDEX), answer])
            if rows and np.array_equal(rows[-1][0], prompt[: len(rows[-1][0])]):
                before = rows.pop()[1]
                labels[: len(before)] = before
            rows.append((np.concatenate([prompt, answer]), labels))
        return rows

    def stream(self, documents: Iterable[Document]) -> Iterator[Tokens]:
        """Each document between its start and end tokens. Where those are the same, one stands for both."""
        for number, document in enumerate(documents):
            tokens = np.append(self.codec.encode_document(self._unended(document.text)), np.int32(self._end))
            yield tokens[1:] if number and tokens[0] == self._end else tokens

    def blocks(self, stream: Sequence[Tokens]) -> list[Tokens]:
        """Full rows. A first token is not predicted, so it repeats the last of the row before."""
        tokens = np.concatenate(stream)
        return [tokens[at : at + self.max_length] for at in range(0, len(tokens) - 1, self.max_length - 1)]

    @cached_property
    def _end(self) -> int:
        known = (self.codec.hf_tokenizer.eos_token_id, *sorted(self.codec.end_tokens))
        if (end := next((token for token in known if token is not None), None)) is None:
            raise InputError("The model has no end token, so it can't learn to stop. Give its tokenizer one.")
        return int(end)

    @cached_property
    def _chat_marks(self) -> tuple[str, int]:
        """What the chat template puts before an answer, and the token that closes it and stops evaluation."""
        asked = self.codec.render(Prompt("?"))
        before, _, after = self.codec.render(Prompt("?", shots=(Shot("?", _MARK),))).partition(_MARK)
        closing = self.codec.hf_tokenizer(after.lstrip(), add_special_tokens=False)["input_ids"][:1]
        lead = before.removeprefix(asked) if before.startswith(asked) else ""
        return lead, closing[0] if self.codec.end_tokens.intersection(closing) else self._end

    @cached_property
    def _written_ends(self) -> list[str]:
        return [self.codec.hf_tokenizer.decode([token]) for token in self.codec.end_tokens]

    def _unended(self, text: str) -> str:
        """Data made for other trainers often has the end token written out."""
        for end in self._written_ends:
            text = text.removesuffix(end) or text
        return text
