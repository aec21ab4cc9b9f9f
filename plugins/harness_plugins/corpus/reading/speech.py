"""Transcribes recordings with Whisper, keeping each window's words so that a kill loses seconds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from harness import InputError
from harness.devices import choose_device
from harness.errors import one_line
from harness.files import fingerprint
from harness.progress import progress
from harness.store import appending, read_log
from harness_adapters.local.checkpoint import locate
from harness_plugins.corpus.document import Document, clock, joined
from harness_plugins.corpus.reading.audio import RATE, Samples, pause_in, windows

# Writing a token for one window or for thirty takes a GPU the same time.
_WINDOWS_AT_ONCE = {"cpu": 4, "mps": 4, "cuda": 32}
# Whisper makes words up for silence. This is 60 dB below full scale.
_SILENCE = 1e-3
# Nobody speaks this fast, so more tokens than this mean that Whisper is stuck in a loop.
_TOKENS_A_SECOND = 13
_SHORTEST_RETRY = 4 * RATE
_LOOP = re.compile(r"(.+?)\1{3,}")


@dataclass(frozen=True)
class _Heard:
    window: int
    start: float
    text: str


@dataclass(frozen=True)
class Transcriber:
    whisper: str
    language: str | None
    device: str | None

    def __post_init__(self) -> None:
        if '"whisper"' not in (locate(self.whisper) / "config.json").read_text(encoding="utf-8"):
            raise InputError(f"{self.whisper} is no Whisper model. Name one such as openai/whisper-small.")

    def transcribe(self, path: Path, name: str, digest: str, scratch: Path) -> Document:
        """`scratch` is a folder that keeps the windows done so far of the recording with this `digest`."""
        log = scratch / f"heard-{fingerprint([digest, self.whisper, self.language])}.jsonl"
        heard = {each.window: each for each in read_log(log, _Heard)}
        left = ((at, start, each) for at, start, each in _timed(path, name) if at not in heard)
        with appending(log) as keep, progress(f"Seconds transcribed of {name}", None) as advance:
            while batch := list(islice(left, _WINDOWS_AT_ONCE[self._device_kind])):
                texts = self._texts([samples for _, _, samples in batch])
                for (at, start, samples), text in zip(batch, texts, strict=True):
                    heard[at] = _Heard(at, start, text)
                    keep(heard[at])
                    advance(round(len(samples) / RATE))
        text, places = joined((clock(heard[at].start), heard[at].text) for at in sorted(heard))
        log.unlink()
        return Document(name, text, places=places)

    def _texts(self, batch: list[Samples]) -> list[str]:
        texts = [""] * len(batch)
        loud = [
            at for at, each in enumerate(batch) if len(each) > RATE // 10 and np.abs(each).max() > _SILENCE
        ]
        for at, (text, tokens) in zip(loud, self._recognised([batch[at] for at in loud]), strict=True):
            samples = batch[at]
            if tokens <= 10 + _TOKENS_A_SECOND * len(samples) / RATE:
                texts[at] = text
            elif len(samples) > _SHORTEST_RETRY:
                cut = pause_in(samples, len(samples) // 3, len(samples) * 2 // 3)
                texts[at], _ = joined(("", half) for half in self._texts([samples[:cut], samples[cut:]]))
            else:
                texts[at] = _LOOP.sub(r"\1", text)
        return texts

    def _recognised(self, batch: list[Samples]) -> list[tuple[str, int]]:
        """Each window's words, and how many tokens they have."""
        if not batch:
            return []
        processor, network = self._loaded
        inputs = processor(batch, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        multilingual = getattr(network.generation_config, "is_multilingual", False)
        try:
            # With timestamps, Whisper goes on from where it stopped if that is before the window's end.
            tokens = network.generate(
                **inputs.to(network.device, network.dtype),
                return_timestamps=True,
                **({"task": "transcribe", "language": self.language} if multilingual else {}),
            )
        except ValueError as error:
            raise InputError(f"Whisper refused ({one_line(error)[:160]}). Check --language.") from error
        texts = processor.batch_decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return [(text.strip(), len(processor.tokenizer.tokenize(text))) for text in texts]

    @cached_property
    def _device_kind(self) -> str:
        return choose_device(self.device).partition(":")[0]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        folder = locate(self.whisper)
        from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

        from harness_adapters.engine.kernel import pack_layers
        from harness_adapters.local.loading import reading

        # Whisper's own `generate` calls its parent's in a deprecated way, and tells the user so.
        logging.get_logger("transformers.generation.utils").setLevel(logging.ERROR)
        with reading(folder):
            processor = WhisperProcessor.from_pretrained(self.whisper)
            # Whisper was trained in float16, which keeps three more bits than bfloat16.
            dtype = "float16" if self._device_kind == "cuda" else "float32"
            network = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype)
        pack_layers(network.to(choose_device(self.device)))
        return processor, network


def _timed(path: Path, name: str) -> Iterator[tuple[int, float, Samples]]:
    done = 0
    for at, samples in enumerate(windows(path, name)):
        yield at, done / RATE, samples
        done += len(samples)
