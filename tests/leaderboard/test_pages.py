import functools
import json
import re
import shutil
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from scipy.stats import binomtest, wilcoxon

import harness
from harness import Message, Metric, Passage, Prices, Profile, Report, ToolCall
from harness.store import studies
from harness.store.judgements import Judgement, OrderVerdict, PairVerdict, write_judgement
from harness.store.pairs import pairs_of
from harness.store.ratings import Rating, add_ratings, ratings_path
from harness.store.studies import Entrant, Measure, Section, StudyReport, write_study

expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)\"'&amp;{{7*7}}"


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_inner_texts()]


def judge(folder, a, b, winners, name="judge"):
    pairs = list(zip(pairs_of(a, b), winners, strict=False))
    rulings = [
        PairVerdict(pair.id, pair.shown, OrderVerdict(winner), OrderVerdict(winner)) for pair, winner in pairs
    ]
    write_judgement(folder, Judgement("j", a.id, b.id, name, "reply", "", rulings, ""))
    ratings = [Rating(a.id, b.id, pair.id, f"{name} too", "b", pair.shown) for pair, _ in pairs]
    add_ratings(ratings_path(folder, a.id, b.id), ratings)


def test_the_overview_sorts_and_filters_by_keyboard_and_loads_no_items(store, build, right, page):
    for name, count, bits in (("alpha", 9, 10), ("beta", 30, 9), ("国资", 20, 2)):
        store(name, right(count))
        store(name, [bits, bits + 1], task="text", metric=Metric("bits", "lower", bounds=(0, None)))
    store("broken", [*right(39, 39), None])
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(build().url("index.html"))
    names = functools.partial(texts, page, "tbody th:visible")
    assert names() == ["beta", "国资", "alpha", "broken"]
    for order in (["国资", "beta", "alpha", "broken"], ["alpha", "beta", "国资", "broken"]):
        page.get_by_label("Sort by text").press("Enter")
        assert names() == order
    page.get_by_label("Models").fill("国")
    page.get_by_label("Tasks").fill("QUIZ")
    assert texts(page, "tbody tr:visible > :visible") == ["国资", "2 50.0% 35.2–64.8"]
    assert not [url for url in asked if "/data/" in url]


def test_a_verdict_in_the_matrix_opens_the_items_that_differ(store, build, right, page):
    store("strong", right(30))
    store("weak", right(20))
    store("close", right(19))
    page.goto(build().url("task-*"))
    verdicts = page.locator(".matrix td").evaluate_all("cells => cells.map(cell => cell.className)")
    assert verdicts == ["self", "better", "better", "worse", "self", "unclear", "worse", "unclear", "self"]
    assert texts(page, "[aria-label='Results by group'] tbody tr")[0].startswith("strong 75.0%")
    page.get_by_role("link", name="+25.0").click()
    expect(page.locator("#count")).to_have_text("10 of 40 items")
    assert texts(page, ".id") == [f"Item q{n}" for n in range(20, 30)]
    page.get_by_label("Group").select_option("odd")
    expect(page.locator("#count")).to_have_text("5 of 40 items")
    page.reload()
    expect(page.locator("#count")).to_have_text("5 of 40 items")
    page.get_by_role("button", name="Add a model").click()
    expect(page.locator(".item").first.locator(".who")).to_have_text(["weak", "strong", "close"])


def test_real_runs_show_fuzzy_matches_reasons_and_corrections(table, capitals, build, page, tmp_path):
    answers = table("a.csv", output=["PARIS", "Rome", "北京。", "City of Kings"])
    [run] = harness.evaluate("short_qa", f"answers:{answers}", data=capitals, runs=tmp_path / "runs")
    harness.correct(run, "pe", True, by="A rater")
    page.goto(build().url("task-*"))
    row = page.locator("[aria-label='Fuzzy against strict matching'] tbody tr")
    expect(row).to_have_text(re.compile(r"1 corrected\s+100.0%.*50.0%", re.S))
    row.get_by_role("link", name="2 items").click()
    expect(page.locator(".output")).to_have_text(["PARIS", "City of Kings"])
    page.get_by_label("Show").select_option("corrected")
    expect(page.locator(".reason")).to_have_text([re.compile("Marked right by A rater")])
    page.get_by_label("Show").select_option("")
    page.get_by_label("Search").fill("首都")
    expect(page.locator(".output")).to_have_text(["北京。"])


def test_items_are_paired_by_id_and_show_their_passages_and_prompts(store, build, right, page):
    passages = [Passage("/data/tide.txt", "The moon has it in hand.", 0.5)]
    run = store("rag", right(1, 50), item=lambda n: {"passages": passages})
    run.save_scores(run.manifest, run.items()[::-1], run.summary)
    store("plain", right(50, 50))
    page.goto(build().url("items-*"))
    answer = page.locator(".answer").nth(1)
    expect(answer.locator(".output")).to_have_text("Output 0 worth 1")
    for summary in answer.locator("summary").all():
        summary.press("Enter")
    expect(answer.locator(".passage")).to_have_text("tide.txt · score 0.5The moon has it in hand.")
    expect(answer.locator(".prompt")).to_have_text("Prompt 0")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".item")).to_have_count(50)


def test_a_model_page_has_its_cost_its_change_from_its_base_and_its_curve(store, build, right, page):
    store("/models/base", right(10))
    profile = functools.partial(Profile, base="/models/../models/base", series="sft", prices=Prices(1, 2))
    store("/out/sft/checkpoint-5", right(2), profile=profile(step=5), weights="overwritten since")
    store("/out/sft/checkpoint-5", right(12), profile=profile(step=5))
    store("/elsewhere/sft/checkpoint-7", right(1), profile=profile(step=7))
    store("/out/sft", [0, *right(19, 39)], profile=profile(step=10), tokens_in=1200, tokens_out=30, cost=0.25)
    site = build()
    page.goto(site.url("index.html"))
    page.get_by_label("Show checkpoints").uncheck()
    assert texts(page, "tbody th:visible") == ["sft", "base"]
    page.get_by_role("link", name="sft", exact=True).click()
    assert "1,200 30 0.25" in texts(page, "[aria-label=Results] tbody tr")[0]
    [change] = texts(page, "[aria-label='Against its base'] tbody tr")
    assert f"better p = {binomtest(1, 11).pvalue:.3g} +22.5" in change
    assert change.endswith("10 items 1 item base")
    points = page.locator(".point").evaluate_all("points => points.map(point => point.title.split(' (')[0])")
    assert points == ["Step 0: 25.0%", "Step 5: 30.0%", "Step 10: 47.5%"]
    page.get_by_role("link", name="1 item").click()
    expect(page.locator(".id")).to_have_text(["Item q0"])


def test_the_curves_of_one_training_with_and_without_retrieval_are_told_apart(store, build, right, page):
    for additions in ({}, {"rag": {"corpus": "notes"}}):
        store("/models/base", right(10), additions=additions)
        profile = Profile(base="/models/base", series="sft", step=5)
        store("/out/sft/checkpoint-5", right(12), profile=profile, additions=additions)
    page.goto(build().url("task-*"))
    assert sorted(texts(page, ".curve figcaption b")) == ["sft", "sft (with rag)"]


def test_a_named_base_serves_models_that_record_none(store, build, right, page):
    store("old", right(20))
    store("new", right(10))
    page.goto(build(base="old").url("model-new*"))
    assert texts(page, ".verdict") == ["worse"]


def test_an_import_without_items_says_so_and_gets_no_verdict(store, build, right, page):
    for name, count in (("one", 30), ("two", 2)):
        (store(name, right(count)).folder / "items.jsonl").write_text("")
    page.goto(build().url("task-*"))
    assert texts(page, ".forest li")[0] == "one imported, no items 75.0% 59.8–85.8"
    assert page.locator(".matrix, .rank, .tabs").count() == 0


def test_judges_and_raters_are_shown_with_their_agreement(store, build, right, page, tmp_path):
    judge(
        tmp_path / "runs",
        store("old", right(0)),
        store("new", right(40)),
        ["b"] * 7 + ["tie", "tie", "a", None],
    )
    page.goto(build().url("index.html"))
    page.get_by_role("link", name="Judges and raters").click()
    assert texts(page, "h3") == ["new against old"]
    judged, _, agreement = texts(page, "tbody tr")
    assert re.match(
        r"judge model, 10 pairs 1 unreadable unclear p = 0.0703 .* 70.0% .* 20.0% .* 10.0%", judged
    )
    assert agreement.startswith("judge too and judge 7 of 10")


def test_a_study_sets_gains_beside_forgetting(store, build, right, page, tmp_path):
    graded = functools.partial(store, task="open", metric=Metric("similarity"))
    before, after = [n / 20 for n in range(8)], [n / 9 + 0.01 for n in range(8)]
    entrants = [
        Entrant("Base", {"domain": graded("a", before).id, "general": store("a", right(30)).id}),
        Entrant("Tuned", {"domain": graded("b", after).id, "general": store("b", right(10)).id}),
        Entrant("Later", {"domain": "no-such-run"}),
    ]
    domain, general = Measure("domain"), Measure("general", group="odd")
    tables = [
        studies.Scores(title="Scores", measures=[domain], wilcoxon=True),
        studies.Balance(title="Balance", domain=[domain], general=[general], entrants=["Base", "Tuned"]),
        studies.Grid(title="Rounds", measure=domain, marks={"q2": "Tuned"}),
    ]
    write_study(
        tmp_path / "runs", StudyReport("s", "Title", entrants, [Section("Results", "Prose.", tables)])
    )
    page.goto(build().studies["s"].as_uri())
    scores = texts(page, "[aria-label=Scores] tbody tr")
    assert scores[1].endswith(f"Wilcoxon p = {wilcoxon(before, after).pvalue:.3g}")
    assert scores[2] == "Later – not run"
    assert texts(page, ".balance tbody tr:last-child div") == ["+22.4 better", "−50.0 worse"]
    assert texts(page, "td.marked") == ["0.23 , marked"]


@pytest.fixture
def served(tmp_path):
    """The test's folder on a web server, so that the site lies under a path, as on GitHub Pages."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_every_page_keeps_text_as_text_fits_a_phone_and_links_to_real_files(
    store, build, right, new_page, served, tmp_path
):
    text = MARKUP + "长" * 60 + "x" * 80
    fields = dict.fromkeys(["prompt", "output", "question", "reason"], text)
    fields |= {"expected": [text], "tags": [text], "passages": [Passage(text, text)]}
    report = Report(text, [text], [[text]])
    a, b = (
        store(text + end, right(n), task=text, item=lambda n: fields, reports=[report], notes=[text])
        for end, n in (("a", 3), ("b", 30))
    )
    judge(tmp_path / "runs", a, b, ["b"], text)
    tables = [studies.Grid(title=text, measure=Measure(text)), studies.Judged(title=text, task=text)]
    tables += [studies.Usage(title=text, task=text), studies.Reports(title=text, reports=[report])]
    entrants = [Entrant(run.model, {text: run.id}, text) for run in (a, b)]
    write_study(tmp_path / "runs", StudyReport(text, text, entrants, [Section(text, text, tables)], text))
    folder = build(title=text).folder
    page = new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
    for path in folder.glob("*.html"):
        page.goto(f"{served}/site/{path.name}")
        if path.name.startswith("items"):
            page.locator("summary").first.click()
            expect(page.locator(".passage p")).to_have_text(text)
        assert MARKUP in page.locator("main").inner_text()
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path.name
        links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
        assert all((folder / link.partition("#")[0]).exists() for link in links)
    assert re.match(
        r"rgb\(\d\d?, \d\d?, \d\d?\)", page.evaluate("getComputedStyle(document.body).backgroundColor")
    )


def test_a_private_site_still_shows_where_models_differ(store, build, right, page):
    store("a", right(3))
    store("b", right(1))
    page.goto(build(item_text=False).url("items-*") + "#show=differ")
    expect(page.locator(".id")).to_have_text(["Item 2", "Item 3"])
    assert texts(page, ".item")[0] == "Item 2 Group 2 A a right B b wrong"


@pytest.fixture
def two_answers(cli, table):
    """Evaluates saved answers, `base.csv` and `tuned.csv`, in one command with --site, and gives its JSON."""

    def evaluate(task, expected, base, tuned, *options):
        table("q.csv", question=[f"Question {n}?" for n in range(len(expected))], expected=expected)
        table("base.csv", output=base)
        table("tuned.csv", output=tuned)
        models = ["--model", "base=answers:base.csv", "tuned=answers:tuned.csv"]
        return cli(
            "eval", "--task", task, "--data", "q.csv", *models, "--site", "site", "--json", *options
        ).json

    return evaluate


def opened(page, tmp_path, pattern):
    page.goto(min(tmp_path.glob(f"site/{pattern}")).as_uri())


def test_a_model_page_has_the_terminals_baseline_verdict_and_margin(two_answers, page, tmp_path):
    done = two_answers("short_qa", ["yes"] * 200, ["yes"] * 200, ["no"] + ["yes"] * 199, "--margin", "5%")
    assert done["comparisons"][0]["verdict"] == "equivalent"
    opened(page, tmp_path, "model-tuned*")
    [row] = texts(page, "[aria-label='Against its base'] tbody tr")
    assert "equivalent" in row and row.endswith("1 item base")
    opened(page, tmp_path, "task-*")
    assert page.locator(".matrix td.equivalent").count() == 2


def test_links_and_filters_fit_a_metric_of_the_whole_set(two_answers, page, tmp_path):
    expected = ["the cat sat on the red mat today"] * 4
    base = [
        "the cat sat on the red mat today",
        "the cat sat on the red",
        "today mat red the on sat cat the",
        "dog",
    ]
    tuned = ["the cat sat on the", "the cat sat on the red mat", "the cat sat on", "dog"]
    done = two_answers("open_qa", expected, base, tuned, "-T", "only_scorers=overlap", "-T", "primary=bleu4")
    assert done["comparisons"][0]["lost"] == ["1"]
    opened(page, tmp_path, "model-tuned*")
    page.locator("[data-label=Lost] a").click()
    expect(page.locator(".id")).to_have_text(["Item 1"])
    page.get_by_label("Metric").select_option("rouge1")
    expect(page.locator(".id")).to_have_text(["Item 3", "Item 1"])
    assert "Wrong in any" not in texts(page, "[name=show] option")
    page.get_by_label("Show").select_option(label="Lowest first")
    expect(page.locator(".id").first).to_have_text("Item 4")


def test_a_metric_with_no_better_side_rises_and_falls(store, build, page):
    grade = Metric("grade", "neither", bounds=(None, None))
    store("old", [5, 6, 7], metric=grade)
    store("new", [8, 9, 2], metric=grade)
    page.goto(build(base="old").url("model-new*"))
    assert texts(page, "[aria-label='Against its base'] thead th")[3:5] == ["Rose", "Fell"]
    page.get_by_role("link", name="2 items").click()
    expect(page.locator("[name=show] :checked")).to_have_text("B higher than A")


def test_a_studys_verdict_opens_the_items_of_its_metric_and_group(store, build, right, page, tmp_path):
    def run(name, toxic):
        made = store(
            name, right(5), item=lambda n: {"scores": {"accuracy": 1, "toxicity": 0.9 * (n < toxic)}}
        )
        metrics = [Metric("accuracy"), Metric("toxicity", "lower")]
        return made.save_scores(made.manifest, made.items(), replace(made.summary, definitions=metrics))

    entrants = [Entrant(name, {"t": run(name, toxic).id}) for name, toxic in (("a", 0), ("b", 6))]
    table = studies.Scores(title="Scores", measures=[Measure("t", "toxicity", "odd")])
    write_study(tmp_path / "runs", StudyReport("s", "Title", entrants, [Section("Results", "", [table])]))
    page.goto(build().studies["s"].as_uri())
    page.locator(".verdict").click()
    expect(page.locator(".id")).to_have_text(["Item q1", "Item q3", "Item q5"])
    expect(page.locator(".answer .verdict").nth(1)).to_have_text("toxicity: 0.9")


def test_the_view_survives_the_skip_link_and_a_link_to_a_removed_model_says_so(store, build, right, page):
    store("old", right(20))
    store("other", right(30))
    removed = store("new", right(10))
    page.goto(build(base="old").url("model-new*"))
    page.get_by_role("link", name="10 items").click()
    expect(page.locator("#count")).to_have_text("10 of 40 items")
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page.locator("main")).to_be_focused()
    page.reload()
    expect(page.locator("#count")).to_have_text("10 of 40 items")
    shutil.rmtree(removed.folder)
    build()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("the model “new”, which is no longer on this site")
    expect(page.locator("#count")).to_have_text("40 of 40 items")


def test_an_item_shows_its_conversation_reasoning_markdown_tool_calls_and_claims(store, build, page):
    claims = [
        {"text": "It is wet.", "verdict": "supported"},
        {"text": "It is warm.", "verdict": "contradicted"},
    ]
    fields = {
        "system": "Be brief.",
        "history": [Message("user", "Hi"), Message("assistant", "Hello")],
        "reasoning": "Clouds, so rain.",
        "output": f"**Rain** [map](https://example.org) {MARKUP}",
        "tool_calls": [ToolCall("weather", {"city": "北京"})],
        "details": {"claims": claims, "criteria": "Another scorer's"},
    }
    store("m", [0.25], metric=Metric("correctness", pass_mark=0.5), item=lambda n: fields)
    page.goto(build().url("items-*") + "#show=wrong")
    expect(page.locator(".markdown")).to_have_text(f"Rain [map](https://example.org) {MARKUP}")
    expect(page.locator(".markdown *")).to_have_count(2)
    expect(page.locator(".call p")).to_have_text('weather({"city": "北京"})')
    assert texts(page, ".findings li") == ["supported It is wet.", "contradicted It is warm."]
    for name in ("System prompt and earlier turns", "Reasoning", "Show source"):
        page.get_by_text(name).click()
    expect(page.locator(".turn p, .reasoning")).to_have_text(["Be brief.", "Hi", "Hello", "Clouds, so rain."])
    expect(page.locator(".output .text:visible")).to_have_text(fields["output"])


def test_two_raters_folders_make_one_table_with_the_baseline_first(store, build, right, page, tmp_path):
    for rater in ("Ann", "Bo"):
        old, new = store("old", right(0), folder=rater), store("new", right(40), folder=rater)
        ratings = [Rating(new.id, old.id, pair.id, rater, "a", pair.shown) for pair in pairs_of(new, old)[:8]]
        add_ratings(ratings_path(tmp_path / rater, old.id, new.id), ratings)
    page.goto(build(["Ann", "Bo"], base="old").url("judged.html"))
    assert texts(page, "h3") == ["new against old"]
    assert texts(page, ".verdict") == ["better"] * 3
    assert texts(page, "[aria-label=Agreement] tbody tr")[0].startswith("Ann and Bo 8 of 8")


def test_on_a_phone_nothing_of_a_study_or_a_model_is_off_screen(store, build, right, new_page, tmp_path):
    question = "Which treaty ended the war, and what did each side give up under it? " * 2
    entrants = [
        Entrant(
            name,
            {
                task: store(name, right(n, 12), task=task, item=lambda _: {"question": question}).id
                for task in "xyz"
            },
        )
        for name, n in (("Base", 3), ("Round 1", 10), ("Round 2", 11), ("Round 3", 12))
    ]
    x, y, z = map(Measure, "xyz")
    tables = [studies.Balance(title="B", domain=[x, y], general=[z]), studies.Grid(title="G", measure=x)]
    tables += [studies.Scores(title="S", measures=[x, y, z]), studies.Usage(title="U", task="x")]
    write_study(tmp_path / "runs", StudyReport("s", "Title", entrants, [Section("Results", "", tables)]))
    site, page = build(base="Base"), new_page(viewport={"width": 360, "height": 700})
    clipped = (
        "all => all.filter(one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight)"
    )
    for pattern in ("model-round*", "study-*"):
        page.goto(site.url(pattern))
        assert page.locator(".scroll, .clamp").evaluate_all(f"{clipped}.length") == 0
    assert page.locator(".clamp").first.bounding_box()["width"] > 280


def test_a_run_that_stopped_early_has_the_terminals_verdict_and_no_rank(two_answers, page, tmp_path):
    done = two_answers("short_qa", ["yes"] * 600, ["no", "yes"] * 300, ["yes"] * 600, "--until-verdict")
    change = done["comparisons"][0]
    assert (change["verdict"], change["n"] < 600) == ("better", True)
    results = json.loads((tmp_path / "site/downloads/results.json").read_text())["results"]
    assert [(each["state"], each["rank"]) for each in results] == [("unranked", None)] * 2
    opened(page, tmp_path, "model-tuned*")
    assert f"stopped early, after {change['n']} of 600 items" in texts(page, "[aria-label=Results]")[0]
    assert texts(page, ".verdict") == ["better"]


def test_replies_cut_by_the_default_budget_decide_no_rank(store, build, right, page):
    store("terse", right(30))
    store("wordy", right(10), item=lambda n: {"finish": "length" if n >= 10 else "stop"}, cut_short=30)
    page.goto(build(base="terse").url("task-*"))
    assert texts(page, ".rank") == ["1–2", "1–2"]
    page.locator(".forest").get_by_role("link", name="wordy").click()
    assert texts(page, ".flag, .verdict") == ["30 cut by the default max_tokens", "withheld"]


def test_a_remembered_base_stands_beside_the_baseline_of_a_later_eval(two_answers, cli, page, tmp_path):
    two_answers("short_qa", ["yes"] * 4, ["no"] * 4, ["yes"] * 4)
    cli("eval", "--task", "short_qa", "--data", "q.csv", "--model", "reference")
    cli("leaderboard", "--base", "reference")
    two_answers("short_qa", ["yes"] * 4, ["no"] * 4, ["yes"] * 4)
    opened(page, tmp_path, "model-tuned*")
    assert texts(page, "[data-label=Base]") == ["reference", "base"]
