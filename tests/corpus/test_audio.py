import tracemalloc
import wave
from pathlib import Path

import numpy as np
import pytest

from harness import InputError
from harness_plugins.corpus.readers.audio import RATE, Transcriber, windows


def write_wav(path, samples, times=1, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        for _ in range(times):
            file.writeframes((samples * 20000).astype("<i2").tobytes())
    return path


def phrase(rate=RATE):
    """Six seconds of a tone, and one of silence."""
    return np.concatenate([np.sin(np.arange(6 * rate) / 5), np.zeros(rate)])


def test_an_hour_is_cut_at_pauses_in_bounded_memory(tmp_path):
    path = write_wav(tmp_path / "hour.wav", phrase(), times=515)
    tracemalloc.start()
    found = [(len(each), float(np.abs(each[-100:]).max())) for each in windows(path, "hour.wav")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert sum(size for size, _ in found) == 515 * 7 * RATE
    assert all(size <= 30 * RATE and end == 0 for size, end in found)
    assert peak < 30 << 20


def test_another_rate_is_resampled(tmp_path):
    [window] = windows(write_wav(tmp_path / "a.wav", phrase(44100), rate=44100), "a.wav")
    assert len(window) == pytest.approx(7 * RATE, abs=2)


def test_a_playlist_cannot_name_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav("secret.wav", phrase())
    Path("a.mp3").write_text("ffconcat version 1.0\nfile secret.wav\n")
    with pytest.raises(InputError, match="not audio"):
        list(windows(Path("a.mp3"), "a.mp3"))


def test_an_interrupted_recording_goes_on_where_it_stopped(corpus, monkeypatch):
    write_wav("talk.wav", phrase(), times=40)
    heard = []

    def recognised(_, batch):
        if len(heard) == 8 and not Path("resumed").exists():
            raise KeyboardInterrupt
        heard.extend(batch)
        return [(f"Window {len(heard) - len(batch) + at}.", 3) for at in range(len(batch))]

    monkeypatch.setattr(Transcriber, "_recognise", recognised)
    assert corpus.add("talk.wav", "--device", "cpu").status == 130
    Path("resumed").touch()
    corpus.add("talk.wav")
    assert sum(map(len, heard)) == 40 * 7 * RATE
    assert corpus.texts()["talk.wav"] == " ".join(f"Window {number}." for number in range(len(heard)))


def test_whisper_transcribes_an_episode_with_no_transcript(corpus, serve, public_data):
    site = serve()
    episode = '<item><title>Ask not</title><enclosure url="jfk.mp3" type="audio/mpeg"/></item>'
    site.pages["/feed"] = f'<rss version="2.0"><channel>{episode}</channel></rss>'
    site.pages["/jfk.mp3"] = (public_data / "podcast/jfk.mp3").read_bytes()
    write_wav("silence.wav", np.zeros(3 * RATE))
    result = corpus.add(f"{site.url}/feed", "silence.wav", "--whisper", "openai/whisper-tiny")
    assert result.json["skipped"] == [{"source": "silence.wav", "reason": "It holds no text."}]

    def spoken(text):
        return "".join(filter(str.isalpha, text.lower()))

    assert spoken(corpus.texts()["Ask not (jfk.mp3)"]) == spoken(
        (public_data / "podcast/jfk.txt").read_text()
    )


def test_words_on_which_whisper_keeps_looping_are_written_once(corpus, monkeypatch):
    write_wav("talk.wav", phrase()[: 3 * RATE])
    monkeypatch.setattr(Transcriber, "_recognise", lambda _, batch: [("Amen." + " Thank you." * 140, 440)])
    corpus.add("talk.wav", "--whisper", "openai/whisper-tiny")
    assert corpus.texts()["talk.wav"] == "Amen. Thank you."
