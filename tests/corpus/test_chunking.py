from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness_plugins.corpus.chunking import chunk_spans
from harness_plugins.corpus.sentences import sentence_spans


@pytest.fixture(scope="module")
def count(token_counter):
    return token_counter("openai-community/gpt2")


def chunks(text, count, limit=600):
    """The chunks, once it is checked that they lose nothing and keep to the limit."""
    spans = list(chunk_spans(text, count, limit))
    parts = [span for chunk in spans for span in chunk]
    assert all(before[1] <= after[0] for before, after in pairwise(parts))
    assert "".join("".join(text[start:end] for start, end in parts).split()) == "".join(text.split())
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


@given(
    st.lists(
        st.sampled_from(["Mr.", " ", "\n", "\n\n", '"', "。", "a b", "\x1c", "é"]) | st.text(max_size=80)
    )
)
def test_no_text_is_lost_and_no_chunk_is_too_long(count, pieces):
    chunks("".join(pieces), count, 64)


def test_real_sermons_and_statutes_are_kept_whole(count, public_data):
    for name in ("sermons/spurgeon/001-the-immutability-of-god.txt", "chinese/laws/soe_assets_law_2008.txt"):
        assert len(chunks((public_data / name).read_text(encoding="utf-8"), count)) > 10
