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
        assert sorted(page.locator("article p").all_text_contents()) == answers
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
