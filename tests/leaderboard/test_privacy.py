import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import Message, Passage, Profile, Report, ToolCall
from harness.store.judgements import Judgement, write_judgement
from harness.store.ratings import Rating, add_ratings, ratings_path
from harness.store.studies import Entrant, Grid, Measure, Section, StudyReport, write_study
from harness_leaderboard.privacy import public_message, public_source, public_spec


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("No such file: '/home/ann/data/x.csv'", "No such file: 'x.csv'"),
        ("/home/ann/My Secret Models/x.bin is empty", "x.bin is empty"),
        (r"Can't open C:\Users\ann\x.csv.", "Can't open x.csv."),
        (r"at \\server\ann\x.csv", "at x.csv"),
        ("see ~/ann/x, ../ann/y", "see x, y"),
        ("answers:/home/ann/x.csv", "answers:x.csv"),
        ("file:///home/ann/x.pdf", "x.pdf"),
        ("找不到文件夹/home/安/数据", "找不到文件夹数据"),
        ("https://ann:pw@example.org/feed?token=abc is down", "https://example.org/feed is down"),
        ("Incorrect key sk-abcdefgh12345678", "Incorrect key [hidden]"),
    ],
)
def test_a_message_keeps_only_last_names(text, public):
    assert public_message(text) == public


@pytest.mark.parametrize(
    "text",
    [
        "wins/ties/losses",
        "3/4/1945",
        "and/or",
        "是/否/其他",
        "a / b / c",
        "</b></i>",
        "1/2.5",
        "task-management",
        "frontend/Node.js",
        "Q/A",
    ],
)
def test_slashes_that_make_no_path_stay(text):
    assert public_message(text) == text


@given(
    st.sampled_from(["/", "~/", "./", "../", "C:\\", "", "answers:/", "vllm:"]),
    st.lists(st.text("ab é中-_.", max_size=6).map(lambda middle: f"SECRET{middle}x"), min_size=1, max_size=4),
)
def test_no_folder_of_a_spec_or_a_source_is_published(root, folders):
    path = root + ("\\" if "\\" in root else "/").join([*folders, "last.txt"])
    for public in (public_spec(path), public_source(path)):
        assert public.endswith("last.txt")
        assert "SECRET" not in public


def test_no_path_or_key_reaches_any_file(store, build, right, tmp_path, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "SECRET0123456789")
    settings = {
        "tokenizer": "/SECRET/tok",
        "api_key": "SECRET",
        "gateway": "{'user': {'accessToken': 'SECRET'}}",
        "extra_headers": {"X-Gate": "SECRET"},
        "more": {"files": ["SECRET/a", "~/SECRET/b"]},
    }
    passage = Passage("/SECRET/my notes/sermon.txt", "Text")
    runs = [
        store(
            f"/SECRET/{parent}/final",
            [*right(3, 5), None],
            task="/SECRET/task.yaml",
            profile=Profile(settings, base="SECRET/base", series="final", step=3),
            additions={"rag": {"corpus": "/SECRET/corpus"}},
            options={"data": "SECRET/my data", "shots_data": "/SECRET/shots.csv"},
            notes=["Read /SECRET/x.bin with SECRET0123456789"],
            reports=[Report("Of /SECRET/reference", ["file"], [["/SECRET/a.txt"]])],
            item=lambda n: {"passages": [passage], "error": "No /SECRET/a b/c.csv" if n == 5 else None},
        )
        for parent in ("one", "two")
    ]
    write_judgement(
        tmp_path / "runs", Judgement("j", *(run.id for run in runs), "/SECRET/judge", "reply", "", [], "")
    )
    entrants = [Entrant("/SECRET/one/final", {}, "From /SECRET/data.csv")]
    write_study(
        tmp_path / "runs", StudyReport("/SECRET/s.yaml", "Study", entrants, [], "On /SECRET/data.csv")
    )
    site = build()
    assert [
        line for line in site.text.splitlines() if "secret" in line.lower() or str(tmp_path) in line
    ] == []
    assert len(site.ranks) == 2
    assert all(name in site.text for name in ("sermon.txt", "c.csv", "x.bin", "judge"))


def test_a_real_model_in_a_folder_is_published_by_its_last_name(tiny_model, tmp_path, build):
    folder = tiny_model()
    harness.evaluate("askhist_cloze", folder, limit=2, runs=tmp_path / "runs")
    site = build()
    assert list(site.ranks) == [folder.name]
    assert str(folder.parent) not in site.text


def test_item_text_is_left_out_when_asked_and_stays_out_until_asked_back(store, build, right, tmp_path):
    def private(n):
        texts = dict.fromkeys(
            ["id", "prompt", "output", "question", "answer_start", "reason"], f"PRIVATE {n}"
        )
        turns, found = [Message("user", "PRIVATE")], [{"text": "PRIVATE", "verdict": "met"}]
        return texts | {
            **dict.fromkeys(["reasoning", "system", "group", "cluster"], "PRIVATE"),
            "expected": ["PRIVATE"],
            "tags": ["PRIVATE tag"],
            "history": turns,
            "tool_turns": turns,
            "passages": [Passage("PRIVATE", "PRIVATE")],
            "tool_calls": [ToolCall("PRIVATE", {"PRIVATE": 1})],
            "details": dict.fromkeys(["claims", "answer_claims", "criteria"], found),
        }

    options = {
        "instruction": "PRIVATE",
        "labels": {"PRIVATE": 1},
        "unheard_of": "PRIVATE",
        "max_tokens": "77",
    }
    fields = {"notes": ["PRIVATE"], "options": options, "profile": Profile({"guided_choice": ["PRIVATE"]})}
    run = store("m", right(3), item=private, reports=[Report("Labels", ["PRIVATE"], [])], **fields)
    store("m", right(4), item=private, **fields | {"options": options | {"instruction": "PRIVATE too"}})
    store("n", [None] * 40, item=lambda n: private(n) | {"error": "PRIVATE"})
    add_ratings(ratings_path(tmp_path / "runs", "x", "y"), [Rating("x", "y", "q", "PRIVATE rater", "a")])
    grid = Section("Grid", tables=[Grid(title="Grid", measure=Measure("quiz", group="PRIVATE"))])
    write_study(tmp_path / "runs", StudyReport("s", "Study", [Entrant("m", {"quiz": run.id})], [grid]))
    assert "PRIVATE" in build().text
    assert "PRIVATE" not in build(item_text=False).text
    site = build()
    assert ("private" in site.text.lower(), "<bdi>77</bdi>" in site.text, len(site.ranks)) == (False, True, 3)
    assert "PRIVATE" in build(item_text=True).text


def test_text_that_only_looks_like_a_path_is_published_as_it_is(store, build, right):
    groups, reason = (
        ["frontend/Node.js", "backend/Node.js"],
        "Found https://example.org/a?page=2 in /etc/x/y.conf",
    )
    options = {"labels": ["/api/users", "/api/orders"], "tone": "yes/no.txt"}
    item = lambda n: {"group": groups[n % 2], "reason": reason, "passages": [Passage("FAQ/Billing", "")]}  # noqa: E731
    store("m", right(3), task="Q/A", options=options, item=item, reports=[Report("R", ["/v1/chat/x"], [])])
    site = build()
    assert set(site.results["m", "Q/A"]["groups"]) == set(groups)
    kept = [reason, "/api/users, /api/orders", "yes/no.txt", "FAQ/Billing", "/v1/chat/x"]
    assert [text for text in kept if text not in site.text] == []
