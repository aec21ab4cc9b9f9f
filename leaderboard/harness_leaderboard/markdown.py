"""Renders a model's answer from Markdown to HTML that is safe to put in a page."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_LONGEST = 100_000
"""A longer answer is shown as plain text."""
_MARKUP = re.compile(r"[`*|]|__|~~|(?<!\w)_\w|^ *(?:#{1,6}|[-+>]|\d{1,3}[.)]) +\S", re.MULTILINE)
_TIMES = re.compile(r"(?<=[A-Za-z0-9)])(?:\*(?=[A-Za-z0-9($])|\*\*(?=\d))")
_NONCHARACTER = "\ufdd0"
_ALIGNMENT = re.compile(r'(<t[hd]) style="text-align:\w+"')


def render_markdown(text: str) -> str:
    """The HTML, or "" where the text has no formatting. Its own HTML, links and images stay as text."""
    if len(text) > _LONGEST or not _MARKUP.search(text):
        return ""
    # Markdown would read 2*3*4 as 234 with a slanted 3, and x**2 + y**2 as partly bold.
    masked = _TIMES.sub(lambda stars: _NONCHARACTER * len(stars[0]), text)
    html = _parser().render(masked).replace(_NONCHARACTER, "*")
    if set(re.findall(r"<(\w+)", html)) <= {"p", "br"}:
        return ""
    # The rating page's content security policy forbids inline styles.
    return _ALIGNMENT.sub(r"\1", html)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"html": False, "breaks": True})
    # Backslash escapes are off too, since they would eat the \( and \[ of LaTeX.
    return parser.disable(["link", "image", "autolink", "reference", "entity", "escape"])
