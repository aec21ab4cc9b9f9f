"""Codes, paths, versions and commands, in which every character counts."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from harness.matching.context import Mention, ReplyContext
from harness.text import without_markup

_CHUNK = re.compile(r"(?:[!-'*-~§]|\([^()\n]{0,40}\))+|[()]")
_CODE = re.compile(
    r"""(?x) [A-Za-z]\d | \d-?[A-Z]\b | ^[A-Z]-\d | \d[A-Za-z]+\d | ^[A-Za-z]{1,3}[-+#]+$    # B12, 10-K, AB+
    | [\w)]\(.*\) | \w\[.*\] | ^[-+*<>=!|&^~]*[*<>=|^~][-+*<>=!|&^~]*$                 # 501(c)(3), len(), >=
    | ^--?[A-Za-z] | ^[~.]*/\w | ^\.[a-z] | \w[\\_@=]\w | :[/:] | [a-z]{2}\.[a-z]{2} | [a-z]/\w+/\w   # Paths
    | \d\.\d+\.\d+\.\d | ^v?\d+\.\d+\.\d{1,3}$ | ^0\d\d | \d{16} | ^\d{3,}-\d+-\d{3} | -\d{3}-\d{3}"""
)
_ASKS_CODE = re.compile(r"(?i)\b(?:version|release|code|port|section|clause|id)\b|版本")
_NOT_CODE = re.compile(r"(?i:ww\d|\$?[\d.]+[KMB]|[\d.]+e-?\d+|.*\d(?:st|nd|rd|th))")


@lru_cache(maxsize=4096)
def codes(text: str, question: str = "") -> tuple[str, ...]:
    """The pieces of a text that are codes. To a question about a version, so is 3.10."""
    chunks = [each.strip("\"'`").rstrip(".,;:!?") for each in _CHUNK.findall(without_markup(text))]
    numbered = [x for x in chunks if re.fullmatch(r"\d+\.\d+", x) and _ASKS_CODE.search(question)]
    return tuple(x for x in chunks if x in numbered or (_CODE.search(x) and not _NOT_CODE.fullmatch(x)))


@lru_cache(maxsize=4096)
def code_pattern(code: str) -> re.Pattern[str]:
    """Finds a code, in any case and spacing, where it is not part of a longer one. A flag's case counts."""
    hyphenated = re.fullmatch(r"[^\W_]+(?:-[^\W_]+)*", code)  # COVID-19 is COVID 19.
    parts = re.findall(r"[^\W\d]+|\d+|\S", code.replace("-", " ") if hyphenated else code)
    body = (r"[ -]?" if hyphenated else r"\s?").join("[x×]" if x == "x" else re.escape(x) for x in parts)
    if not any(map(str.isalnum, code)):
        signs = "[-+*<>=!|&^~" + r"()[\]{}" * any(each in code for each in "()[]{}") + "]"
        return re.compile(rf"(?<!{signs})(?<!{signs} ){body}(?! ?{signs})")
    longer = r"(?![A-Za-z\d_+#]|[./-][A-Za-z\d]|-(?!\S)|\(\w{1,4}\))"
    return re.compile(rf"(?<![A-Za-z\d_-])(?<!\w[./])v?{body}{longer}", re.I if code[0] != "-" else 0)


def as_written(code: str, reply: ReplyContext) -> Iterator[Mention]:
    """Where the reply has a code or formula character for character, and not as an operand."""
    text = reply.tokens.text(0, len(reply.words))
    ends = list(accumulate(len(x + y.text) for x, y in zip(reply.tokens.gaps, reply.words, strict=False)))
    for found in code_pattern(code).finditer(text):
        start, end = bisect_right(ends, found.start()), bisect_right(ends, found.end())
        around = text[max(found.start() - 3, 0) : found.start()] + "|" + text[found.end() : found.end() + 3]
        if start < end and not re.search(r"(?:[+*/^] ?|\w - |\w\(|\{)\||\|(?: [-+*/^] |[*^}])", around):
            yield Mention(start, end)
