import socket
from urllib.parse import urlsplit

from playwright.sync_api import expect

import harness

expect.set_options(timeout=60_000)


def enter(page, url, name):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_be_visible()


def rated(page, done, total):
    expect(page.locator("#count")).to_have_text(f"{done} of {total} rated")


def test_a_rater_works_by_keyboard_with_undo_and_goes_on_after_a_reload(page, two_runs):
    with harness.rate(*two_runs(["poor"] * 3, ["good"] * 3)) as served:
        enter(page, served.url, "Tut 12")
        rated(page, 0, 3)
        question = page.locator("#question").inner_text()
        page.keyboard.press("t")
        rated(page, 1, 3)
        page.keyboard.press("u")
        rated(page, 0, 3)
        expect(page.locator("#question")).to_have_text(question)
        for done, keys in enumerate([("1", "2"), ("ArrowLeft", "ArrowRight")], 1):
            page.keyboard.press(keys[page.locator("#second").inner_text() == "good"])
            rated(page, done, 3)
        page.reload()
        rated(page, 2, 3)
        page.keyboard.press("T")
        expect(page.locator("#finished")).to_be_visible()
    [rater] = served.results().raters
    assert (rater.name, rater.wins, rater.ties, rater.losses) == ("Tut 12", 2, 1, 0)


def test_a_held_key_or_a_double_click_rates_one_pair(page, runs):
    with harness.rate(*runs) as served:
        enter(page, served.url, "Ann")
        page.keyboard.down("1")
        rated(page, 1, 12)
        page.keyboard.down("1")
        page.keyboard.up("1")
        page.get_by_role("button", name="Tie").dblclick(delay=200)
        page.reload()
        rated(page, 2, 12)


def test_markup_and_chinese_stay_text_and_fit_a_dark_phone(new_page, two_runs):
    answers = ['<img src="x" onerror="alert(1)"><b>bold</b>', "国有企业改革。" * 30 + "\n" + "w" * 300]
    page = new_page(viewport={"width": 320, "height": 640}, color_scheme="dark")
    with harness.rate(*two_runs(answers[:1], answers[1:], context=["<i>背景</i>"])) as served:
        enter(page, served.url, "李明")
        assert sorted(page.locator("article .text").all_text_contents()) == answers
        expect(page.locator("#question")).to_contain_text("<i>背景</i>")
        expect(page.locator("main img, main b, main i")).to_have_count(0)
        expect(page.locator("#undo")).to_be_in_viewport(ratio=1)
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 27)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_rater_is_told_when_the_address_lacks_its_token(page, runs, browser_faults):
    with harness.rate(*runs) as served:
        page.goto(served.url.partition("#")[0])
        page.get_by_label("Your name").fill("Ann")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("whole address")
    assert all("403" in fault for fault in browser_faults)
    browser_faults.clear()


def stored(runs):
    return sum(rater.n for rater in harness.agreement(*runs).raters)


def test_space_shift_and_a_bouncing_key_rate_nothing_unseen(page, runs):
    with harness.rate(*runs) as served:
        enter(page, served.url, "Ann")
        question = page.locator("#question").inner_text()
        page.get_by_role("button", name="Answer 2 is better").click()
        rated(page, 1, 12)
        expect(page.locator("#recorded")).to_contain_text(f"“Answer 2 is better” for “{question}”")
        for key in ("Space", "Enter", "Shift+ArrowLeft", "Shift+ArrowRight"):
            page.keyboard.press(key)
        # The page's own timer spaces the two presses, so a busy machine can't move them apart.
        page.evaluate("""() => {
            const press = () => dispatchEvent(new KeyboardEvent("keydown", {key: "t"}));
            press();
            setTimeout(press, 80);
        }""")
        expect(page.locator("#recorded")).to_contain_text("Tie")
        page.reload()
        rated(page, 2, 12)
    assert stored(runs) == 2


def test_an_undo_whose_reply_was_lost_takes_back_one_rating_when_repeated(page, runs, browser_faults):
    def lose_reply(route):
        route.fetch()
        route.abort()

    with harness.rate(*runs) as served:
        enter(page, served.url, "Ann")
        for done in (1, 2, 3):
            page.keyboard.press("t")
            rated(page, done, 12)
        page.route("**/undo", lose_reply, times=1)
        page.keyboard.press("u")
        expect(page.get_by_role("alert")).to_contain_text("No reply")
        page.keyboard.press("u")
        rated(page, 2, 12)
        expect(page.get_by_role("alert")).to_be_hidden()
    assert stored(runs) == 2
    assert all("ERR_FAILED" in fault for fault in browser_faults)
    browser_faults.clear()


def test_two_tabs_under_one_name_are_told_and_undo_only_their_own(new_page, runs):
    one, other = new_page(), new_page()
    with harness.rate(*runs) as served:
        enter(one, served.url, "Wei")
        enter(other, served.url, "wei")
        one.keyboard.press("t")
        rated(one, 1, 12)
        other.keyboard.press("1")
        expect(other.get_by_role("alert")).to_contain_text("“Wei” has rated that one in another tab")
        expect(other.locator("#shared")).to_be_visible()
        expect(other.locator("#undo")).to_be_disabled()
        other.keyboard.press("1")
        rated(other, 2, 12)
        one.reload()
        rated(one, 2, 12)
        expect(one.locator("#shared")).to_contain_text("“wei” has rated 1")
        one.keyboard.press("u")
        rated(one, 1, 12)
    assert [(each.n, each.ties) for each in served.results().raters] == [(1, 0)]


def test_a_server_that_hangs_times_out_and_the_page_recovers_after_a_restart(page, runs, browser_faults):
    with harness.rate(*runs) as first:
        enter(page, first.url, "Ann")
        page.keyboard.press("t")
        rated(page, 1, 12)
    port = urlsplit(first.url).port
    # Like a suspended process, it lets connections queue and answers none.
    with socket.create_server(("127.0.0.1", port)):
        page.keyboard.press("t")
        expect(page.get_by_role("alert")).to_contain_text("No reply")
    with harness.rate(*runs, port=port) as second:
        page.goto(second.url)
        expect(page.get_by_role("alert")).to_be_hidden()
        rated(page, 1, 12)
        page.keyboard.press("u")
        rated(page, 0, 12)
    assert stored(runs) == 0


def test_markdown_is_rendered_with_inert_html_links_and_images_and_its_source_a_click_away(page, two_runs):
    text = "## Steps\n1. **Mix** 2*3*4 <b>g</b>\n2. [see](/x) ![a](/y.png)\n\n| a | b |\n|--:|---|\n| 1 | 2 |"
    with harness.rate(*two_runs([text], ["plain"])) as served:
        enter(page, served.url, "Ann")
        expect(page.locator("article li")).to_have_text(["Mix 2*3*4 <b>g</b>", "[see](/x) ![a](/y.png)"])
        expect(page.locator("article strong, article td")).to_have_text(["Mix", "1", "2"])
        expect(page.locator("article :is(a, img, b)")).to_have_count(0)
        page.get_by_role("button", name="Show source").click()
        assert text in page.locator("article .text:visible").all_text_contents()
        rated(page, 0, 1)


def test_one_runs_answers_are_marked_right_or_wrong(page, two_runs):
    run, _ = two_runs(["yes", "no", "yes"], ["x"] * 3, system=["Be brief."] * 3)
    with harness.rate(run) as served:
        enter(page, served.url, "Ann")
        expect(page.locator("#before")).to_contain_text("Be brief.")
        page.keyboard.press("w")
        rated(page, 1, 3)
        page.keyboard.press("u")
        for done in range(3):
            rated(page, done, 3)
            page.get_by_role("button", name="Right").press("Enter")
        expect(page.locator("#finished")).to_be_visible()
    assert (served.results().labels, served.results().agreement.value) == (3, 2 / 3)
