"""Where generated tokens stop, and what they say."""

from collections.abc import Sequence
from dataclasses import replace

from harness import Decoding, Output
from harness_adapters.engine.jobs import Tokens, Written
from harness_adapters.local.codec import Codec


class Answer:
    """The answer to one prompt. `thinking` says that the prompt itself opened a reasoning block."""

    def __init__(self, codec: Codec, prompt: Tokens, decoding: Decoding, *, thinking: bool) -> None:
        self._codec, self._prompt, self._decoding, self._thinking = codec, prompt, decoding, thinking
        self._ends = codec.ends_for(decoding.stop)
        marks = "".join(stop[-1:] for stop in decoding.stop) + "\n" * decoding.first_line
        # Outside ASCII, a stop's last character may take several tokens.
        self._marks = frozenset(marks if marks.isascii() else marks + "\ufffd")

    def stopped(self, written: Sequence[int]) -> bool:
        """Asked after every token, so it decodes only after one that can end a stop."""
        if written[-1] in self._ends:
            return True
        return not self._marks.isdisjoint(self._codec.piece(written[-1])) and self._cut(written)[1]

    def finish(self, sent: Output, results: Sequence[Written]) -> Output:
        written = results[0].tokens
        text, stopped = self._cut(written)
        ended = stopped or not self._ends.isdisjoint(written[-1:])
        return replace(sent, text=text, finish="stop" if ended else "length", tokens_out=len(written))

    def _cut(self, written: Sequence[int]) -> tuple[str, bool]:
        return self._decoding.cut(self._codec.decode(self._prompt, written), thinking=self._thinking)
