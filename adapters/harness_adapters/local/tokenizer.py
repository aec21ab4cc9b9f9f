"""Between text and one model's tokens: special tokens, and the boundary before a continuation."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from harness import InputError, Prompt
from harness.replies import REASONING_FORMATS
from harness_adapters.jobs import Tokens, common_prefix_length
from harness_adapters.local.chat_template import ChatTemplate

_CONTEXT_LENGTH_NAMES = (
    "max_position_embeddings",
    "n_positions",
    "max_seq_len",
    "seq_length",
    "context_length",
)
# For models that state none, such as recurrent ones.
_DEFAULT_CONTEXT_LENGTH = 2048


class PromptTokenizer:
    """A transformers tokenizer, with the context length and the end tokens of the model that it serves."""

    def __init__(
        self, hf_tokenizer: Any, context_length: int, end_tokens: frozenset[int], thinking: bool | None = None
    ) -> None:
        self.hf_tokenizer = hf_tokenizer
        self.context_length = context_length
        self.end_tokens = end_tokens
        self.template = ChatTemplate(hf_tokenizer, thinking) if hf_tokenizer.chat_template else None
        self.reasoning_formats = self.template.formats if self.template else REASONING_FORMATS
        # Only what it adds in front: a tokenizer saved after training may also add an end token.
        marked = hf_tokenizer("a", return_special_tokens_mask=True)
        self._bos: list[int] = marked["input_ids"][: marked["special_tokens_mask"].index(0)]
        added = hf_tokenizer.added_tokens_decoder
        self.special_tokens = {token.content: id_ for id_, token in added.items() if token.special}
        markers = " ".join(each.open + each.close + each.header + each.end for each in self.reasoning_formats)
        self.reasoning_markers = [text for text in self.special_tokens if text in markers]
        """The special tokens that `decode` keeps, because a reply is split by them."""
        self._skipped = end_tokens | {id_ for text, id_ in self.special_tokens.items() if text not in markers}
        self._pieces: dict[int, str] = {}

    @classmethod
    def for_model(
        cls, hf_tokenizer: Any, config: Any, generation_config: Any, window: int | None, thinking: bool | None
    ) -> "PromptTokenizer":
        """Takes the context length and end tokens from the configurations. `window` lowers the length."""
        text_config = config.get_text_config()
        end_tokens: set[int] = set()
        for source in (config, text_config, generation_config, hf_tokenizer):
            if (end := getattr(source, "eos_token_id", None)) is not None:
                end_tokens.update([end] if isinstance(end, int) else end)
        lengths = (getattr(text_config, name, 0) or 0 for name in _CONTEXT_LENGTH_NAMES)
        stated = next((length for length in lengths if length > 0), None)
        if window and stated and window > stated:
            raise InputError(
                f"window={window} is more than the model's context length. Use {stated} or less."
            )
        return cls(hf_tokenizer, window or stated or _DEFAULT_CONTEXT_LENGTH, frozenset(end_tokens), thinking)

    def is_chat(self, prompt: Prompt) -> bool:
        return prompt.chat and self.template is not None

    def render(self, prompt: Prompt) -> str:
        if not (prompt.chat and self.template):
            return prompt.as_text()
        messages = prompt.as_messages()
        if not prompt.answer_start:
            return self.template.render(messages, prompt.tools)
        asked = self.template.render(messages[:-1], prompt.tools)
        return asked + self.template.before_answer() + prompt.answer_start

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """Each text's tokens, with no special ones added. One call spreads its texts over all cores."""
        distinct = list(dict.fromkeys(texts))
        rows = self.hf_tokenizer(
            distinct, add_special_tokens=False, return_attention_mask=False, verbose=False
        )
        return {
            text: np.array(row, dtype=np.int32) for text, row in zip(distinct, rows["input_ids"], strict=True)
        }

    def as_prompt(self, tokens: Tokens) -> Tokens:
        """A prompt's tokens: never none, and with one BOS where the tokenizer or the text has one."""
        tokens = self._with_bos(tokens)
        return tokens if len(tokens) else self.as_document(tokens)

    def as_document(self, tokens: Tokens) -> Tokens:
        """A text's tokens after one that marks its start, so that all of them can be scored."""
        known = (self.hf_tokenizer.bos_token_id, self.hf_tokenizer.eos_token_id, *sorted(self.end_tokens))
        first = next((token for token in known if token is not None), None)
        if first is None:
            raise InputError("The tokenizer has no start or end token to put before a text. Give it one.")
        return np.insert(tokens, 0, first)

    def as_choices(self, context: Tokens, *continued: Tokens) -> tuple[list[Tokens], int]:
        """The tokens of a context with each continuation, and the position from which they are scored.

        A token that spans the boundary is scored. All start at the same place, so their scores compare.
        """
        before, *wholes = map(self._with_bos, (context, *continued))
        start = min(min(common_prefix_length(before, whole), len(whole) - 1) for whole in wholes)
        return (wholes, start) if start > 0 else ([self.as_document(whole) for whole in wholes], 1)

    def encode_document(self, text: str) -> Tokens:
        return self.as_document(self.tokenize([text])[text])

    def encode_choices(self, context: str, continuations: Sequence[str]) -> tuple[list[Tokens], int]:
        texts = [context, *(context + each for each in continuations)]
        return self.as_choices(*map(self.tokenize(texts).__getitem__, texts))

    def decode(self, tokens: Sequence[int], *, keep_special: bool = False) -> str:
        """Without end tokens. Other special tokens are kept if asked for, or if they mark reasoning."""
        skipped = self.end_tokens if keep_special else self._skipped
        shown = [token for token in tokens if token not in skipped]
        return str(self.hf_tokenizer.decode(shown, clean_up_tokenization_spaces=False))

    def decode_after(self, prompt: Tokens, tokens: Sequence[int], *, keep_special: bool = False) -> str:
        """The text that tokens add to a prompt. Decoded alone, it may lose its first space."""
        tail = prompt[-4:].tolist()
        before = self.decode(tail, keep_special=keep_special)
        whole = self.decode([*tail, *tokens], keep_special=keep_special)
        return (
            whole[len(before) :]
            if whole.startswith(before)
            else self.decode(tokens, keep_special=keep_special)
        )

    def piece(self, token: int) -> str:
        """The characters that a token can add to a text, with U+FFFD for a part of one."""
        if token not in self._pieces:
            # Twice, as some tokenizers drop the first one's space.
            self._pieces[token] = self.decode([token, token])
        return self._pieces[token]

    def stop_tokens(self, stops: Sequence[str]) -> frozenset[int]:
        """The tokens that end a reply. A special token leaves no text, so as a stop it goes by its id."""
        return self.end_tokens | (self._skipped & {self.special_tokens.get(stop) for stop in stops})

    def _with_bos(self, tokens: Tokens) -> Tokens:
        if tokens[: len(self._bos)].tolist() == self._bos:
            return tokens
        return np.concatenate((self._bos, tokens), dtype=np.int32)
