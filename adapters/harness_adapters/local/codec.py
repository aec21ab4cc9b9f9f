"""Between text and one model's tokens: chat templates, special tokens, and the join before a continuation."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from harness import InputError, Prompt
from harness.errors import one_line
from harness_adapters.engine.jobs import Tokens, common_length

_REASONING_MARKS = ("<think>", "</think>")
_FIXED_DAY = datetime(2025, 1, 1)


class Codec:
    """A transformers tokenizer, with the window and the end tokens of the model that it serves."""

    def __init__(
        self, tokenizer: Any, window: int, ends: frozenset[int], thinking: bool | None = None
    ) -> None:
        self.tokenizer = tokenizer
        self.window = window
        self.ends = ends
        self._template = _undated(tokenizer.get_chat_template()) if tokenizer.chat_template else None
        self._template_values = {} if thinking is None else {"enable_thinking": thinking}
        # Only what it adds in front: a tokenizer saved after training may also add an end token.
        marked = tokenizer("a", return_special_tokens_mask=True)
        self._opening: list[int] = marked["input_ids"][: marked["special_tokens_mask"].index(0)]
        special = {
            id_: token.content for id_, token in tokenizer.added_tokens_decoder.items() if token.special
        }
        self._unwritten = ends | {id_ for id_, text in special.items() if text not in _REASONING_MARKS}
        self._special_ids = {text: id_ for id_, text in special.items()}
        self._pieces: dict[int, str] = {}

    def is_chat(self, prompt: Prompt) -> bool:
        return prompt.chat and bool(self._template)

    def render(self, prompt: Prompt) -> str:
        if not self.is_chat(prompt):
            return prompt.as_text()
        return self.render_messages(prompt.as_messages(), begun=bool(prompt.answer_start))

    def render_messages(self, messages: list[dict[str, str]], *, begun: bool) -> str:
        """With `begun`, the last message is the start of the answer."""
        try:
            return str(
                self.tokenizer.apply_chat_template(
                    messages,
                    chat_template=self._template,
                    tokenize=False,
                    add_generation_prompt=not begun,
                    continue_final_message=begun,
                    **self._template_values,
                )
            )
        # A template is a program, and can raise anything.
        except Exception as error:
            raise InputError(f"The model's chat template fails ({one_line(error)}). Repair it.") from error

    def tokenise(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """Each text's own tokens. One call spreads its texts over all cores."""
        distinct = list(dict.fromkeys(texts))
        rows = self.tokenizer(distinct, add_special_tokens=False, return_attention_mask=False, verbose=False)
        return {
            text: np.array(row, dtype=np.int32) for text, row in zip(distinct, rows["input_ids"], strict=True)
        }

    def as_prompt(self, own: Tokens) -> Tokens:
        """A prompt's tokens: never none, and with one BOS where the tokenizer or the text has one."""
        tokens = self._opened(own)
        return tokens if len(tokens) else self.as_document(tokens)

    def as_document(self, own: Tokens) -> Tokens:
        """A text's tokens after one that stands for its start, so that all of its own can be scored."""
        known = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, *sorted(self.ends))
        first = next((token for token in known if token is not None), None)
        if first is None:
            raise InputError("The tokenizer has no start or end token to put before a text. Give it one.")
        return np.insert(own, 0, first)

    def as_choices(self, context: Tokens, *continued: Tokens) -> tuple[list[Tokens], int]:
        """The tokens of a context with each continuation, and the position from which they are scored.

        A token that spans the join is scored. All start at the same place, so their scores compare.
        """
        before, *wholes = map(self._opened, (context, *continued))
        start = min(min(common_length(before, whole), len(whole) - 1) for whole in wholes)
        return (wholes, start) if start > 0 else ([self.as_document(whole) for whole in wholes], 1)

    def encode_document(self, text: str) -> Tokens:
        return self.as_document(self.tokenise([text])[text])

    def encode_choices(self, context: str, continuations: Sequence[str]) -> tuple[list[Tokens], int]:
        texts = [context, *(context + each for each in continuations)]
        return self.as_choices(*map(self.tokenise(texts).__getitem__, texts))

    def decode(self, prompt: Tokens, written: Sequence[int]) -> str:
        """The text that `written` adds to a prompt. Alone, some tokenizers would drop its first space."""
        tail = prompt[-4:].tolist()
        before = self.decode_alone(tail)
        whole = self.decode_alone([*tail, *written])
        return whole[len(before) :] if whole.startswith(before) else self.decode_alone(written)

    def decode_alone(self, tokens: Sequence[int]) -> str:
        shown = [token for token in tokens if token not in self._unwritten]
        return str(self.tokenizer.decode(shown, clean_up_tokenization_spaces=False))

    def piece(self, token: int) -> str:
        """The characters that a token can add to a text, with U+FFFD for a part of one."""
        if token not in self._pieces:
            # Twice, as some tokenizers drop the first one's space.
            self._pieces[token] = self.decode_alone([token, token])
        return self._pieces[token]

    def ends_for(self, stops: Sequence[str]) -> frozenset[int]:
        """The tokens that end an answer. A special token leaves no text, so as a stop it goes by its id."""
        named = {self._special_ids.get(stop) for stop in stops}
        return self.ends | (self._unwritten & named)

    def _opened(self, own: Tokens) -> Tokens:
        if own[: len(self._opening)].tolist() == self._opening:
            return own
        return np.concatenate((self._opening, own), dtype=np.int32)


def _undated(template: str) -> str:
    """A template that prints the day would give other outputs tomorrow, so it gets a fixed one."""
    call = r"""strftime_now\(\s*(["'])(.*?)\1\s*\)"""
    return re.sub(call, lambda found: found[1] + _FIXED_DAY.strftime(found[2]) + found[1], template)
