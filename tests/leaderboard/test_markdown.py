"""The renderer of answers, in a real browser."""

import random
import re
from importlib.resources import files

import pytest
from markdown_it import MarkdownIt

SCRIPT = (files("harness_leaderboard") / "assets/markdown.js").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def render(chromium):
    """Gives each text's HTML, or None where it is shown as plain text."""
    page = chromium.new_page()
    page.add_script_tag(content=SCRIPT)
    yield lambda *texts: page.evaluate(
        "texts => texts.map(text => markdownBlock(text).querySelector('.markdown')?.innerHTML)", texts
    )
    page.close()


def outline(html):
    """Tags and words. CommonMark leaves <p> out of a tight list, and numbers only a list's start."""
    pieces = re.findall(r"</?\w+|(?<=>)[^<]+", html.replace("&quot;", '"'))
    return [word for piece in pieces if piece not in ("<p", "</p") for word in piece.split()]


def test_what_chat_models_write_is_rendered_as_by_commonmark(render):
    texts = [
        "# Title\ntext\n\n---\n### A *b* `c*d*`",
        "1. **One**\nwraps\n\n   more\n2. Two\n   - in\n     - deeper\n   - out\n\nAfter",
        "Steps:\n* a\n* b\n\n1) c",
        "1. Run:\n   ```sh\n   # no heading\n   a <b>\n   ```\n2. Done",
        "````\n```\n- x\n````\n```\nnever closed",
        "> quoted **text**\n> - item\n\nplain",
        "Intro\n| a | b |\n|:--|--:|\n| `x` | **y** \\| z |\n\nEnd",
        '***both***, **bold *in***. *see "**it**" here*, _slant_ and ~~gone~~',
    ]
    reference = MarkdownIt("js-default")
    assert list(map(outline, render(*texts))) == [outline(reference.render(text)) for text in texts]


def test_formulas_code_and_html_keep_every_character(render):
    texts = [
        "2*3*4 and x**2 + y**2",
        "COUNT(*) and COUNT(*) of *.py and *.txt",
        r"\(\hat{x}_1 + y_{2}\) in __init__ of my_own_name, ___ and ~5 to ~6",
        "<img src=x> [a](b) ![c](d) &amp;",
        "1945.",
    ]
    assert render(*texts) == [None] * len(texts)


def test_numbers_of_list_items_extra_cells_and_chinese_emphasis_are_kept(render):
    listed, table, chinese = render("3. a\n7. b", "a|b\n-|-\n1|2|3", "**重点：**内容")
    assert re.findall(r'value="(\d)"', listed) == ["3", "7"]
    assert "<td>3</td>" in table
    assert chinese == "<p><strong>重点：</strong>内容</p>"


def test_no_mix_of_marks_loses_a_letter_or_makes_other_elements(render):
    marks = [*"*_`\n\t >|#.(\\中Z", "**", "***", "~~", "\n\n", "- ", "1. ", "> ", "# ", "-|-\n", "<Z>"]
    chance = random.Random(0)
    texts = ["# Z\n" + "".join(chance.choices(marks, k=25)) for _ in range(1000)]
    texts = [text for text in texts if "```" not in text and "~~~" not in text]  # A fence hides its language.
    texts += ["> " * 20_000 + "Z", "- " * 20_000 + "Z", "*Z " * 5000 + "Z* " * 5000]
    for text, html in zip(texts, render(*texts), strict=True):
        assert re.findall("[中Z]", html) == re.findall("[中Z]", text)
        assert "<z" not in html.lower()
