import json
import math
from pathlib import Path

import pytest

import harness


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


def test_a_server_can_embed_and_its_address_is_not_stored(corpus, village, serve, cli):
    def embeddings(handler):
        texts = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["input"]
        texts = [texts] if isinstance(texts, str) else texts
        vectors = [[1.0, 3.0 * ("Damsons" in text or "fruit" in text)] for text in texts]
        body = json.dumps({"data": [{"index": at, "embedding": each} for at, each in enumerate(vectors)]})
        handler.send_response(200)
        handler.send_header("Content-Type", "application/json")
        handler.end_headers()
        handler.wfile.write(body.encode())

    site = serve()
    site.pages["/v1/embeddings"] = embeddings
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
