"""Adding a recording to a corpus, beside transformers' pipeline. An item is a second of it.

The public data has one recording, which is repeated between pauses. Our side also indexes the transcript.
"""

import random
import shutil
import wave
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rapidfuzz import fuzz, utils

import harness
from benchmarks.agreement import Agreement
from benchmarks.case import Case, NotRunError, need, public, read_rows
from benchmarks.ours import time_operation
from benchmarks.results import Peer, Result
from benchmarks.timing import time_call

WHISPER = "openai/whisper-tiny"


def _with_pipeline(file: Path, device: str) -> str:
    from transformers import pipeline

    transcribe = pipeline("automatic-speech-recognition", WHISPER, device=device, dtype="float32")
    return str(
        transcribe(str(file), return_timestamps=True, generate_kwargs={"language": "en", "num_beams": 1})[
            "text"
        ]
    )


def measure(case: Case) -> Iterator[Result]:
    need("av")
    if case.wants("peer") and not shutil.which("ffmpeg"):
        raise NotRunError("transformers' pipeline needs ffmpeg: install it, or pass --skip peer")
    file, draw, peer = case.folder / "speech.wav", random.Random(case.seed), None
    with wave.open(str(public("podcast/jfk.wav"))) as source, wave.open(str(file), "w") as target:
        target.setparams(source.getparams())
        speech, rate = source.readframes(source.getnframes()), source.getframerate()
        for _ in range(case.count(4)):
            target.writeframes(speech + bytes(4 * draw.randrange(rate // 4, rate)))
        seconds = target.getnframes() // rate
    ours = time_operation(
        case, "corpus add", "corpus", file, whisper=WHISPER, language="en", device=case.device
    )
    if case.wants("peer"):
        timing, text = time_call(case.folder, partial(_with_pipeline, file, case.device), whole=True)
        [row] = read_rows(*harness.corpus_export(ours.folder / "corpus", case.folder / "text.jsonl"))
        spoken = " ".join([public("podcast/jfk.txt").read_text(encoding="utf-8")] * case.count(4))
        # The two cut the recording at other places, so each is set against what was said.
        mine, theirs = (
            fuzz.ratio(*(utils.default_process(x).split() for x in (each, spoken)))
            for each in (row["text"], text)
        )
        same = Agreement(
            mine >= theirs - 5, f"our words are {mine:.0f}% like those spoken, and its {theirs:.0f}%"
        )
        peer = Peer("transformers", timing, same)
    yield Result("transcription", seconds, ours, peer)
