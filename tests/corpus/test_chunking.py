import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness_plugins.corpus.chunking import chunk_spans, sentence_spans
from harness_plugins.corpus.export import rows


@pytest.fixture(scope="module")
def count(token_counter):
    return token_counter("openai-community/gpt2")


def assert_covered(text, spans):
    """In order, none empty or overlapping, and with nothing but white space left outside them."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert not "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)).strip()


def chunks(text, count, limit=600):
    """The chunks, once it is checked that they lose nothing and keep to the limit."""
    spans = list(chunk_spans(text, count, limit))
    assert_covered(text, [span for chunk in spans for span in chunk])
    found = [text[chunk[0][0] : chunk[-1][1]] for chunk in spans]
    assert max(count(found), default=0) <= limit
    return found


def test_sentences_survive_abbreviations_line_breaks_and_chinese():
    expected = ["Mr. Smith paid 3.5 dollars at\nSt. Paul's.", "Did he?", "他说：“好！”", "然后走了。"]
    text = " ".join(expected) + "\n- One\n- Two"
    assert [text[start:end] for start, end in sentence_spans(text)] == [*expected, "- One", "- Two"]


def test_chunks_are_filled_with_whole_sentences(count):
    found = chunks(" ".join(f"Dr. Lee counted {n} sheep in the upper field." for n in range(300)), count)
    assert all(chunk.startswith("Dr. Lee") and chunk.endswith("field.") for chunk in found)
    assert min(count(found[:-1])) > 570


def test_chinese_chunks_end_with_a_sentence(count):
    found = chunks("".join(f"第{n}条规定，监事的任期每届为三年。" for n in range(200)), count)
    assert len(found) > 5
    assert all(chunk.startswith("第") and chunk.endswith("。") for chunk in found)


def test_a_long_quotation_is_cut_between_its_sentences(count):
    found = chunks('He said, "' + "The tide will lift the ferry off. " * 200 + 'Wait."', count)
    assert all(chunk.endswith("off.") for chunk in found[:-1])


def test_a_transcript_with_no_punctuation_is_cut_between_words(count):
    words = [f"word{n}" for n in range(5000)]
    assert " ".join(chunks(" ".join(words), count)).split() == words


@pytest.mark.parametrize("text", ["国有资产" * 2000, "x7Q" * 5000, "😀" * 900, "a" + "\n" * 5000 + "b"])
def test_text_with_nowhere_to_cut_is_kept(count, text):
    assert chunks(text, count)


MARKS = ["Mr.", ". ", " ", "\n", "\n\n", '"', "。", "，", ", ", "\x85", "\u2003", "\n- ", "\n1. ", "\n# "]
WORDS = ["The tide rose", "国有资产", "x7Q", "😀", "e\u0301", "สวัสดี", "3.5", "<|endoftext|>"]
PIECES = st.sampled_from(MARKS + WORDS) | st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=20
)
# Runs of one pattern, so that most texts fill several chunks, and many have nowhere good to cut.
RUNS = st.builds(
    lambda pieces, times: "".join(pieces) * times,
    st.lists(PIECES, min_size=1, max_size=5),
    st.sampled_from([1, 7, 40, 300]),
)
TEXTS = st.lists(RUNS, min_size=1, max_size=5).map("".join)


@given(TEXTS, st.sampled_from([64, 245, 600]))
def test_no_text_is_lost_and_no_chunk_is_too_long(count, text, limit):
    chunks(text, count, limit)


@given(st.lists(st.tuples(st.integers(1, 55), st.sampled_from([" ", "\n", "\n\n"])), min_size=1, max_size=40))
def test_a_sentence_that_fits_is_never_cut(count, shapes):
    written = [f"Dr. Lee saw{' a' * size} sheep." for size, _ in shapes]
    found = chunks("".join(each + gap for each, (_, gap) in zip(written, shapes, strict=True)), count, 64)
    assert [each for chunk in found for each in re.split(r"(?<=sheep\.)\s+", chunk)] == written


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_all_of_a_changing_document_is_stored_in_chunks_and_embedded(corpus, versions):
    def solid(texts):
        return "".join("".join(texts).split())

    shutil.rmtree("c", ignore_errors=True)
    for number, version in enumerate(versions):
        Path("a.txt").write_text(f"Version {number}. {'=' * 30} {version}", encoding="utf-8")
        embedded, [text] = corpus.add("a.txt", "--chunk-tokens", 300).embedded, corpus.texts().values()
        assert solid(row["text"] for row in rows("c", chunks=True)) == solid(embedded) == solid(text)


def test_real_sermons_and_statutes_are_kept_whole(count, public_data):
    for name in ("sermons/spurgeon/001-the-immutability-of-god.txt", "chinese/laws/soe_assets_law_2008.txt"):
        assert len(chunks((public_data / name).read_text(encoding="utf-8"), count)) > 10
