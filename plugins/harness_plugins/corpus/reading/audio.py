"""A recording of any length, as a stream of windows that Whisper can take."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from harness import InputError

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
    """Players pass over the tags and broken frames that spliced MP3 files hold, some milliseconds each."""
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
