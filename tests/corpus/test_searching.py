import json
import math
from pathlib import Path

import pytest

import harness
from harness_plugins.corpus.document import is_english
from harness_plugins.corpus.embedding import ENGLISH, open_embedder


def test_a_search_gives_four_passages_with_their_sources(corpus, village):
    corpus.add(village)
    found = corpus.search("Who built the mill?")
    assert len(found) == 4
    assert (found[0]["source"], found[0]["text"]) == ("village/mill.txt", (village / "mill.txt").read_text())
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)


def test_keyword_scores_are_bm25(corpus):
    Path("t.csv").write_text("text\ncat cat dog\ndog bird\nfish\n")
    corpus.add("t.csv")
    [found] = corpus.search("cats", "--method", "keyword")
    rarity = math.log(1 + (3 - 1 + 0.5) / (1 + 0.5))
    assert found["score"] == pytest.approx(rarity * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2)), abs=1e-3)


@pytest.mark.parametrize("query", ["监事任期几年", "ＤＡＭＳＯＮ", "dámsons", '" OR damson* NEAR( --'])
def test_keywords_match_whatever_the_script_or_spelling(corpus, village, query):
    corpus.add(village)
    expected = "village/law.txt" if "监" in query else "village/orchard.txt"
    assert corpus.search(query, "--method", "keyword")[0]["source"] == expected


def test_a_passage_says_where_it_stands(corpus):
    cues = (f"{n + 1}\n00:{n:02}:00,000 --> 00:{n:02}:30,000\nMinute number{n} went by.\n" for n in range(60))
    Path("2021-03-04.srt").write_text("\n".join(cues))
    corpus.add("2021-03-04.srt", "--chunk-tokens", 64)
    [found] = corpus.search("number40", "--method", "keyword")
    first = int(found["text"].split()[1].removeprefix("number"))
    assert (found["place"], found["date"]) == (f"0:{first:02}:00", "2021-03-04")
    assert corpus.texts()["2021-03-04.srt"][found["start"] : found["end"]] == found["text"]


def test_a_passage_cannot_steer_the_terminal(corpus, cli):
    Path("a.txt").write_text("Red \x1b[31m alert [bold]")
    corpus.add("a.txt")
    assert "Red \\x1b[31m alert [bold]" in cli("corpus", "search", "c", "alert").out


@pytest.fixture
def site(serve):
    """An embedding server that counts 100,000 tokens for each text."""

    def embeddings(handler):
        texts = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["input"]
        texts = [texts] if isinstance(texts, str) else texts
        vectors = [[1.0, 3.0 * ("Damsons" in text or "fruit" in text)] for text in texts]
        data = [{"index": at, "embedding": each} for at, each in enumerate(vectors)]
        body = json.dumps({"data": data, "usage": {"prompt_tokens": 100_000 * len(texts)}})
        handler.send_response(200)
        handler.send_header("Content-Type", "application/json")
        handler.end_headers()
        handler.wfile.write(body.encode())

    site = serve()
    site.pages["/v1/embeddings"] = embeddings
    return site


def test_a_paid_embedder_keeps_to_its_spending_limit_and_says_what_it_cost(village, site, cli):
    add = "corpus", "add", "c", village, "--embedder", "openai:small", "--base-url", f"{site.url}/v1"
    prices = "-M", "price_in=10", "-M", "price_out=0"
    assert "spending limit" in cli(*add, *prices, "-M", "max_cost=3.5").err
    assert len(site.asked) == 3
    # The six documents, and the sentence by which the embedder is known.
    assert cli(*add, *prices, "--json").json["cost"] == pytest.approx(7)

    site.asked.clear()
    Path("q.csv").write_text("question,expected\nWho?,Owen\nWhat?,A mill\nWhen?,1912\n")
    limit = [f"--rag-option={each}" for each in ("price_in=10", "price_out=0", "max_cost=2.5")]
    rag = "--rag", "c", "--rag-base-url", f"{site.url}/v1", *limit
    assert (
        "spending limit"
        in cli("eval", "--task", "short_qa", "--data", "q.csv", "--model", "reference", *rag).err
    )
    assert len(site.asked) == 2


@pytest.mark.parametrize(
    ("sentence", "english"),
    [
        ("The miller's sons carried flour to every village along the river. ", True),
        ("Los hijos del molinero llevaban harina a todos los pueblos del valle. ", False),
        ("Die Kinder des Bauern trugen das Mehl in jedes Dorf am Fluss. ", False),
        ("De zonen van de molenaar brachten het meel naar elk dorp. ", False),
        ("监事的任期每届为三年。", False),
    ],
)
def test_only_english_gets_the_english_embedder(sentence, english):
    assert is_english(sentence * 10) == english


def test_the_faster_precision_gives_the_vectors_of_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    texts = ["Hi", "Interest rates rose again, and the bank said little about it. " * 12, "1,024 × 768"]
    with open_embedder(ENGLISH, exact=False) as embed:
        assert (embed(texts) * SentenceTransformer(ENGLISH).encode(texts)).sum(axis=1).min() > 0.9999


def test_a_server_can_embed_and_its_address_is_not_stored(corpus, village, site, cli):
    server = ("--base-url", f"{site.url}/v1")
    assert cli("corpus", "add", "c", village, "--embedder", "openai:small", *server).status == 0
    assert corpus.search("fruit", "--method", "dense", *server)[0]["source"] == "village/orchard.txt"
    assert b"127.0.0.1" not in Path("c/corpus.sqlite").read_bytes()


def test_statutes_are_found_by_keywords(corpus, public_data):
    corpus.add(public_data / "chinese/laws/soe_supervisory_board_2000.txt")
    assert (
        "每年对企业定期检查1至2次" in corpus.search("监事会每年检查几次？", "--method", "keyword")[0]["text"]
    )


def test_the_end_of_a_chunk_counts_beyond_a_real_embedders_window(tmp_path):
    filler = " ".join(f"The committee approved item {n} of the annual budget." for n in range(45))
    texts = [f"{filler} {end}" for end in ("The meeting closed.", "A puppy chased kittens round the garden.")]
    (tmp_path / "t.jsonl").write_text(
        "\n".join(json.dumps({"text": text}) for text in [*texts, "Tax is due."])
    )
    assert harness.corpus_add(tmp_path / "c", tmp_path / "t.jsonl").chunks == 3
    best, second, _ = harness.corpus_search(tmp_path / "c", "young dog running after cats", method="dense")
    assert best.source == "t.jsonl#2"
    assert best.score > second.score + 0.1


@pytest.mark.slow
def test_the_right_passage_is_in_the_top_four_among_the_sermons(cli, public_data):
    squad = public_data / "qa/squad_history.jsonl"
    questions = [json.loads(line) for line in squad.read_text(encoding="utf-8").splitlines()]
    Path("q.jsonl").write_text("\n".join(json.dumps({**row, "source": row["id"]}) for row in questions))
    harness.corpus_add("c", public_data / "sermons/spurgeon", squad)
    [run] = harness.evaluate("short_qa", "reference", data="q.jsonl", rag="c")
    assert run.metrics["source_found"].value >= 0.94
