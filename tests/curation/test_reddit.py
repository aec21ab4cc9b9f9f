import bz2
import gzip
import json
import lzma
import random
import re
from pathlib import Path

import pytest
import zstandard

from harness_plugins.curation.reddit import decompress
from harness_plugins.curation.reddit.anonymize import anonymize, readable
from harness_plugins.training.data import Data

TITLE = "Why did the northern towns stop trading in salted herring, number {}?"


def post(name, **fields):
    return {"id": name, "subreddit": "Fish", "title": TITLE.format(name), "score": 10, **fields}


def comment(thread, name, score, **fields):
    row = {"id": name, "link_id": f"t3_{thread}", "parent_id": f"t3_{thread}", "body": f"Answer {name}."}
    return {**row, "score": score, **fields}


def two_answers(*threads):
    return [
        comment(each, f"{each}{side}", score) for each in threads for side, score in [("x", 20), ("y", 1)]
    ]


def removed(result, rows):
    return {s["filter"]: s["removed"] for s in result.json["steps"] if s["rows"] == rows and s["removed"]}


@pytest.fixture
def curate(cli, write):
    def run(posts, comments, *options, split=(100, 0, 0)):
        files = write("comments.ndjson", comments), write("posts.ndjson", posts)
        return cli("curate", "reddit", *files, "--out", "out", "--split", *split, "--json", *options)

    return run


def test_each_of_the_papers_filters_removes_the_rows_just_past_its_limit(curate, read):
    posts = [
        post("four", score=4),
        post("long", title="Why" + "y" * 51 + "?"),
        post("unmarked", title="How did the northern towns preserve their herring through the winter"),
        post("three", score=3),
        post("short", title="Why" + "y" * 46 + "&amp;&amp;yy?"),
        post("list", title="What I read this month: a list at https://books.example/list?page=1"),
        post("unscored", score=None),
        post("gone", selftext="[removed]"),
        post("pinned", stickied=True),
        post("elsewhere", subreddit="Birds"),
    ]
    comments = [*two_answers(*(each["id"] for each in posts)), comment("lonely", "l", 5)]
    result = curate([*posts, post("lonely"), post("four")], comments, "--subreddit", "r/fish")
    assert [row["thread"] for row in read("out/sft/train.jsonl")] == ["four", "long", "unmarked"]
    reasons = ["other subreddit", "removed or deleted", "by a moderator", "not a question", "too short"]
    reasons += ["no score", "score too low", "repeated row", "too few answers"]
    assert removed(result, "submissions") == dict.fromkeys(reasons, 1)
    assert [step["left"] for step in result.json["steps"] if step["rows"] == "comments"] == [21, 6]


def test_replies_and_removed_bot_and_moderator_comments_are_no_answers(curate, read):
    unwanted = [
        {"parent_id": "t1_ax"},
        *({"body": body} for body in ("[removed]", "[deleted]", "[ Removed by Reddit ]", "&amp;#x200B;")),
        *({"author": name} for name in ("AutoModerator", "RemindMeBot", "wiki_bot", "haikusbot")),
        {"body": "Summary.\n\n^(I'm a bot)"},
        *({"distinguished": "moderator"}, {"stickied": True}, {"author": "Fish-ModTeam"}),
    ]
    wanted = [{"author": "Talbot"}, {"author": "[deleted]"}, {"distinguished": "special"}, {"parent_id": 10}]
    comments = [comment("a", f"c{n}", 50 - n, **fields) for n, fields in enumerate(unwanted + wanted)]
    result = curate([post("a")], [*comments, comments[-1]])
    assert [row["id"] for row in read("out/answers/train.jsonl")] == ["c13", "c14", "c15", "c16"]
    assert removed(result, "comments") == {
        "not top-level": 1,
        "removed or deleted": 4,
        "by a bot": 5,
        "by a moderator": 3,
        "repeated row": 1,
    }


def test_what_arctic_shift_marks_as_deleted_later_is_left_out_and_what_it_restored_is_kept(curate, read):
    deleted = {"_meta": {"was_deleted_later": True, "removal_type": "removed", "retrieved_2nd_on": 1}}
    restored = {"_meta": {"was_initially_deleted": True, "removal_type": "removed"}}
    comments = [comment("a", "gone", 99, **deleted), comment("a", "back", 50, **restored)]
    result = curate([post("a"), post("b", **deleted)], [*comments, *two_answers("a", "b")])
    assert [row["id"] for row in read("out/answers/train.jsonl")] == ["back", "ax", "ay"]
    assert removed(result, "submissions") == {"removed or deleted": 1}


def test_a_bare_name_stays_only_if_the_questions_use_it_as_a_word(curate, read):
    posts = [post("a"), post("b", title=TITLE.format("b") + " Was it Napoleon, u/zorblax?")]
    comments = [comment("a", "x", 9, author="Napoleon", body="Napoleon did, as Zorblax says.")]
    curate(posts, [*comments, comment("a", "y", 1, author="zorblax"), *two_answers("b")])
    assert read("out/sft/train.jsonl")[0]["completion"] == "Napoleon did, as [user] says."


def test_pairs_need_the_margin_and_a_missing_score_is_not_zero(curate, read):
    scores = {"best": 13, "twelve": "1", "eleven": 2.0, "none": None}
    comments = [comment("a", name, score) for name, score in scores.items()]
    comments += [
        comment("a", "copy", -5, body="Answer best."),
        comment("b", "low", -20),
        comment("b", "n", float("nan")),
    ]
    result = curate([post("a", selftext="Salt &amp; tar?"), post("b")], comments)
    assert [row["completion"] for row in read("out/sft/train.jsonl")] == ["Answer best.", "Answer low."]
    [pair] = Data.of("out/dpo").pairs()
    assert (pair.chosen, pair.rejected) == ("Answer best.", "Answer twelve.")
    assert pair.prompt.question == TITLE.format("a") + "\n\nSalt & tar?"
    assert "no score" in result.json["notes"][0]


def test_a_thread_stands_in_one_split_and_trainers_read_only_the_first(curate, read):
    names = [f"t{n}" for n in range(100)]
    curate([post(each) for each in names], two_answers(*names), split=(70, 15, 15))
    test = {row["thread"] for row in read("out/sft/test.jsonl")}
    splits = [
        {row["thread"] for kind in ("sft", "dpo", "answers") for row in read(f"out/{kind}/{split}.jsonl")}
        for split in ("train", "validation", "test")
    ]
    assert [len(each) for each in splits] == [70, 15, 15]
    assert set.union(*splits) == set(names)
    assert len(Data.of("out/sft").examples()) == len(Data.of("out/dpo").pairs()) == 70
    assert len(Data.of("out/answers").documents()) == 140
    curate([post(each) for each in names[::-1]], two_answers(*names), "--overwrite", split=(70, 15, 15))
    assert {row["thread"] for row in read("out/sft/test.jsonl")} == test


def test_output_is_replaced_only_when_asked_and_no_old_split_stays(curate):
    rows = [post("a"), post("b")], two_answers("a", "b")
    curate(*rows, split=(50, 0, 50))
    before = Path("out/sft/train.jsonl").read_text()
    assert "--overwrite" in curate(*rows).err
    assert curate(*rows, "--overwrite", "--min-score", 99).status == 2
    assert Path("out/sft/train.jsonl").read_text() == before
    assert curate(*rows, "--overwrite").status == 0
    assert not Path("out/sft/test.jsonl").exists()


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Thanks /u/Some_One, and u/other-1!", "Thanks [user], and [user]!"),
        (r"see u/some\_one and \/u\/two, U/Three/u/four", "see [user] and [user], [user]/[user]"),
        ("[Kim's profile](https://www.reddit.com/user/kim99/comments) has it", "[user] has it"),
        ("[u/kim99](/u/kim99) or old.reddit.com/u/kim99 or r/u_kim99", "[user] or [user] or [user]"),
        (r"As Herring\_Fan said, and @napoleon too", "As [user] said, and [user] too"),
        ("u/Stranger7 wrote it. I trust stranger7.", "[user] wrote it. I trust [user]."),
        ("Napoleon read the menu/list at x.edu/page in r/history", None),
    ],
)
def test_user_names_go_and_other_text_stays(text, clean):
    assert anonymize(["A title", text], ["Herring_Fan", "napoleon"], {b"napoleon"})[1] == (clean or text)


def test_entities_are_decoded_but_a_links_query_is_not():
    assert readable("&gt; a &amp;#x200B;b&amp;nbsp;c ?a=1&amp;copy=2") == "> a b\xa0c ?a=1&copy=2"


def wide_zstd(data):
    settings = zstandard.ZstdCompressionParameters.from_level(1, window_log=31, enable_ldm=False)
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize(
    "saved",
    [
        wide_zstd,
        lambda data: zstandard.compress(data[:99]) + wide_zstd(data[99:]),
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.replace(b"\n", b"\n\0\0").replace(b'."', b'.\\ud83d"'),
    ],
)
def test_a_dump_gives_the_same_rows_however_it_was_saved(curate, cli, saved):
    curate([post("a"), post("b")], two_answers("a", "b"))
    Path("dump").write_bytes(saved(Path("comments.ndjson").read_bytes()))
    assert cli("curate", "reddit", "posts.ndjson", "dump", "--out", "again", "--split", 100, 0, 0).status == 0
    assert Path("again/dpo/train.jsonl").read_text() == Path("out/dpo/train.jsonl").read_text()


def test_zstd_frames_are_read_whole_wherever_they_end_and_a_cut_is_always_noticed(tmp_path, monkeypatch):
    parts = [random.Random(size).randbytes(size) * 3 for size in (40, 0, 7)]
    frames = [b"\x50\x2a\x4d\x18\2\0\0\0ok", *map(wide_zstd, parts)]
    packed, file = b"".join(frames), tmp_path / "dump"
    for size in (1, 5, len(frames[0]), 4096):
        monkeypatch.setattr(decompress, "_ZSTD_INPUT", size)
        file.write_bytes(packed)
        assert b"".join(decompress.chunks(file)) == b"".join(parts)
        for missing in range(1, len(frames[-1])):
            file.write_bytes(packed[:-missing])
            with pytest.raises(decompress.DamagedDumpError, match="ends too soon"):
                list(decompress.chunks(file))


def test_a_broken_line_is_counted_and_a_broken_file_refused(curate, cli):
    curate([post("a")], two_answers("a"))
    whole = Path("comments.ndjson").read_bytes()

    def run(data):
        Path("dump").write_bytes(data)
        return cli("curate", "reddit", "posts.ndjson", "dump", "--out", "new", "--json")

    for data, cause in [
        (wide_zstd(whole)[:-4], "incomplete"),
        (gzip.compress(whole)[:-4], "incomplete"),
        (b"id,body\n1,2\n", "no Pushshift dump"),
        (whole + Path("posts.ndjson").read_bytes(), "mixes"),
        (Path("posts.ndjson").read_bytes(), "No file of comments"),
    ]:
        result = run(data)
        assert (result.status, cause in result.err) == (2, True), result.err
    result = run(whole + b'{"id": "cut sh')
    assert removed(result, "comments") == {"unreadable line": 1}
    assert "line 3" in result.err


def test_the_smart_filter_counts_what_it_cannot_read_and_asks_again_only_what_failed(curate, scripted, read):
    replies = {
        "a": "Yes.",
        "b": "<think>yes?</think>**No**, a poll",
        "c": "No idea",
        "d": "yes/no",
        "e": None,
    }
    rows = [post(name, title=TITLE.format(name) + " u/asker") for name in replies], two_answers(*replies)
    script = {f"number {name}": reply for name, reply in replies.items()}
    Path("rules.txt").write_text("Good questions concern fish.")
    options = "--smart-filter", scripted(script), "--criteria", "rules.txt", "--overwrite"
    result = curate(*rows, *options)
    assert result.status == 1
    assert removed(result, "submissions") == {
        "smart filter: no": 1,
        "smart filter: unreadable reply": 2,
        "smart filter: request failed": 1,
    }
    scripted(script | {"number e": "yes"})
    assert curate(*rows, *options).status == 0
    [asked] = read("asked.jsonl")
    assert "concern fish" in asked and "asker" not in asked
    assert [row["thread"] for row in read("out/sft/train.jsonl")] == ["a", "e"]


def test_a_local_model_filters_by_likelihood_so_every_question_gets_a_verdict(curate, tiny_model):
    result = curate([post("a"), post("b")], two_answers("a", "b"), "--smart-filter", tiny_model())
    assert set(removed(result, "submissions")) <= {"smart filter: no"}
    stored = [json.loads(line) for line in next(Path("runs/.cache").glob("*.jsonl")).read_text().splitlines()]
    likeliest = [max(range(4), key=each["output"]["logprobs"].__getitem__) for each in stored]
    assert len(likeliest) == 2
    assert removed(result, "submissions").get("smart filter: no", 0) == sum(n % 2 for n in likeliest)


def test_real_threads_without_scores_say_what_to_do_and_then_give_no_pairs(cli, public_data):
    dumps = [public_data / "askhistorians" / f"{kind}.ndjson" for kind in ("submissions", "comments")]
    refused = cli("curate", "reddit", *dumps, "--out", "out")
    assert refused.status == 2 and "no score" in refused.out and "--missing-scores keep" in refused.err
    result = cli("curate", "reddit", *dumps, "--out", "out", "--missing-scores", "keep", "--json")
    assert {name.partition("/")[0] for name in result.json["rows"]} == {"answers"}
    cli("curate", "reddit", *dumps, "--out", "all", "--missing-scores", "keep", "--every-answer")
    written = "".join(file.read_text() for file in Path("all").rglob("*.json*"))
    assert "completion" in written and not re.search(r"user\\*_\d|&amp;|&gt;", written)


def test_every_real_row_of_many_years_can_be_read(cli, public_data):
    dumps = (public_data / "askhistorians").glob("pushshift_*")
    steps = cli("curate", "reddit", *dumps, "--out", "out", "--json").json["steps"]
    assert [step["left"] for step in steps if step["filter"] == "read"] == [25, 27]
    assert all(step["filter"] != "unreadable line" for step in steps)


def test_a_thread_that_goes_to_disk_in_several_bundles_is_whole(cli, write, read, monkeypatch):
    monkeypatch.setattr("harness_plugins.curation.reddit.threads._HELD_BYTES", 0)
    first = [comment("a", "x", 3, body="Ask zq_17."), comment("a", "y", 9), comment("b", "v", 1)]
    second = [comment("a", "x", 30, body="Ask zq_17."), comment("a", "y", None), comment("b", "v", 1)]
    third = [comment("a", "z", 1, parent_id="t1_x", author="zq_17")]
    files = [
        write(f"{n}.ndjson", rows) for n, rows in enumerate([[post("a"), post("b")], first, second, third])
    ]
    assert cli("curate", "reddit", *files, "--out", "out", "--split", 100, 0, 0).status == 0
    found = [(row["text"], row["score"]) for row in read("out/answers/train.jsonl")]
    assert found == [("Ask [user].", 30), ("Answer y.", 9)]


def test_a_line_past_the_limit_is_refused_and_one_nested_too_deep_is_counted(cli, write):
    posts, comments = write("posts.ndjson", [post("a")]), Path(write("comments.ndjson", two_answers("a")))
    sound, command = comments.read_bytes(), ("curate", "reddit", posts, comments, "--out", "out", "--json")
    comments.write_bytes(gzip.compress(sound + b"x" * (17 << 20), 1))
    assert "a line of over 16 MiB" in cli(*command).err
    comments.write_bytes(sound + b'{"media": ' + b"[" * 100_000)
    assert removed(cli(*command), "comments") == {"unreadable line": 1}
