"""Transcribes recordings of any length with Whisper, one window of up to 30 seconds at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from harness import InputError, hub
from harness.devices import choose_device
from harness.errors import one_line
from harness.files import fingerprint
from harness.progress import progress
from harness.store import appending, read_log
from harness_adapters.local import locate
from harness_plugins.corpus.document import CorpusDocument, clock, joined

Samples = NDArray[np.float32]

RATE = 16_000
MAX_HOURS = 24
_WINDOW = 30 * RATE
_PAUSE = RATE // 5
# FFmpeg also reads playlists, by which a download could name local files and other hosts.
_ONLY_RECORDINGS = {
    "format_whitelist": "mp3,wav,w64,mov,aac,flac,ogg,asf,aiff,matroska",
    "protocol_whitelist": "none",
}
# Writing a token for one window or for thirty takes a GPU the same time.
_WINDOWS_AT_ONCE = {"cpu": 4, "mps": 4, "cuda": 32}
# Whisper makes words up for silence. This is 60 dB below full scale.
_SILENCE = 1e-3
# Nobody speaks this fast, so more tokens than this mean that Whisper is stuck in a loop.
_TOKENS_A_SECOND = 13
_SHORTEST_RETRY = 4 * RATE
_LOOP = re.compile(r"(.+?)\1{3,}")


def windows(path: Path, name: str) -> Iterator[Samples]:
    """Consecutive stretches of up to 30 s, each cut at a pause so that no word is split."""
    held: list[Samples] = []
    size = total = 0
    for samples in _decoded(path, name):
        held.append(samples)
        size, total = size + len(samples), total + len(samples)
        if total > MAX_HOURS * 3600 * RATE:
            raise InputError(f"{name} is longer than the limit of {MAX_HOURS} hours. Cut it in pieces.")
        while size > _WINDOW:
            whole = np.concatenate(held)
            cut = pause_in(whole, _WINDOW * 2 // 3, _WINDOW)
            yield whole[:cut]
            held, size = [whole[cut:]], size - cut
    if size:
        yield np.concatenate(held)


def pause_in(samples: Samples, first: int, last: int) -> int:
    """The middle of the quietest fifth of a second."""
    energy = np.cumsum(np.square(samples[first:last], dtype=np.float64))
    return first + int(np.argmin(energy[_PAUSE:] - energy[:-_PAUSE])) + _PAUSE // 2


def _decoded(path: Path, name: str) -> Iterator[Samples]:
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_ONLY_RECORDINGS) as container:
            if not container.streams.audio:
                raise InputError(f"{name} has no sound. Leave it out.")
            resampler, shape = av.AudioResampler("flt", "mono", RATE), None
            for frame in _frames(container):
                # Inserted adverts often have another rate or number of channels than the programme.
                if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
                    yield from _resampled(resampler, None)
                    resampler = av.AudioResampler("flt", "mono", RATE)
                yield from _resampled(resampler, frame)
            yield from _resampled(resampler, None)
    except av.FFmpegError as error:
        raise InputError(
            f"{name} is not audio that can be read ({error.strerror}). Save it as MP3."
        ) from None


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """Like a player, skips the tags and broken frames that spliced MP3 files hold, a few ms each."""
    good = bad = 0
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            bad += 1
            if bad > 20 + good // 100:
                raise
            continue
        good += 1
        yield from frames


def _resampled(resampler: av.AudioResampler, frame: av.AudioFrame | None) -> Iterator[Samples]:
    return (np.asarray(each.to_ndarray()[0], np.float32) for each in resampler.resample(frame))


@dataclass(frozen=True)
class _Window:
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

    def transcribe(self, path: Path, name: str, digest: str, scratch: Path) -> CorpusDocument:
        """Each window's text is logged in the folder `scratch`, so an interrupted recording resumes."""
        log = scratch / f"heard-{fingerprint([digest, self.whisper, self.language])}.jsonl"
        done = {each.window: each for each in read_log(log, _Window)}
        left = ((at, start, each) for at, start, each in _timed(path, name) if at not in done)
        with appending(log) as keep, progress(f"Seconds transcribed of {name}", None) as advance:
            while batch := list(islice(left, _WINDOWS_AT_ONCE[self._device_kind])):
                texts = self._texts([samples for _, _, samples in batch])
                for (at, start, samples), text in zip(batch, texts, strict=True):
                    done[at] = _Window(at, start, text)
                    keep(done[at])
                    advance(round(len(samples) / RATE))
        text, places = joined((clock(done[at].start), done[at].text) for at in sorted(done))
        log.unlink()
        return CorpusDocument(name, text, places=places)

    def _texts(self, batch: list[Samples]) -> list[str]:
        texts = [""] * len(batch)
        loud = [
            at for at, each in enumerate(batch) if len(each) > RATE // 10 and np.abs(each).max() > _SILENCE
        ]
        for at, (text, tokens) in zip(loud, self._recognise([batch[at] for at in loud]), strict=True):
            samples = batch[at]
            if tokens <= 10 + _TOKENS_A_SECOND * len(samples) / RATE:
                texts[at] = text
            elif len(samples) > _SHORTEST_RETRY:
                cut = pause_in(samples, len(samples) // 3, len(samples) * 2 // 3)
                texts[at], _ = joined(("", half) for half in self._texts([samples[:cut], samples[cut:]]))
            else:
                texts[at] = _LOOP.sub(r"\1", text)
        return texts

    def _recognise(self, batch: list[Samples]) -> list[tuple[str, int]]:
        """Each window's words, and how many tokens they have."""
        if not batch:
            return []
        processor, model = self._loaded
        inputs = processor(batch, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        multilingual = getattr(model.generation_config, "is_multilingual", False)
        try:
            # With timestamps, Whisper goes on from where it stopped if that is before the window's end.
            tokens = model.generate(
                **inputs.to(model.device, model.dtype),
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
        if revision := hub.revision_of(folder) if hub.is_repo_id(self.whisper) else None:
            hub.download(self.whisper, "*.json", "merges.txt", revision=revision)  # The processor's files.
        from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

        from harness_adapters.engine import pack_layers
        from harness_adapters.local import explain_load_errors

        # Whisper's own `generate` calls its parent's in a deprecated way, and tells the user so.
        logging.get_logger("transformers.generation.utils").setLevel(logging.ERROR)
        with explain_load_errors(folder):
            processor = WhisperProcessor.from_pretrained(folder)
            # Whisper was trained in float16, which keeps three more bits than bfloat16.
            dtype = "float16" if self._device_kind == "cuda" else "float32"
            model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=dtype)
        pack_layers(model.to(choose_device(self.device)))
        return processor, model


def _timed(path: Path, name: str) -> Iterator[tuple[int, float, Samples]]:
    done = 0
    for at, samples in enumerate(windows(path, name)):
        yield at, done / RATE, samples
        done += len(samples)
