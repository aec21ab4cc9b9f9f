"""Codes, paths, versions and commands, in which every character counts."""

import re
from functools import lru_cache

from harness.text import without_markup

_CHUNK = re.compile(r"(?:[!-'*-~§]|\([^()\n]{0,40}\))+|[()]")
_CODE = re.compile(
    r"""[A-Za-z]\d | \d[A-Z]\b | \d[A-Za-z]+\d             # KESTREL2, 221B
    | [\w)]\(.*\) | \w\[.*\]                               # 501(c)(3), len()
    | ^[A-Za-z]{1,3}[-+#]+$                                # AB+, C#
    | ^--?[A-Za-z] | ^[~.]*/\w | ^\.[a-z] | \w\\\w | \w[_@=]\w | :// | ::
    | [a-z]{2}\.[a-z]{2} | [a-z]/\w+/\w                    # os.path, usr/local/bin
    | \d\.\d+\.\d+\.\d | ^v?\d+\.\d+\.\d{1,3}$ | ^0\d\d | \d{16} | ^\d{3,}-\d+-\d{3} | -\d{3}-\d{3}
    | ^[-+*<>=!|&^~]*[*<>=|^~][-+*<>=!|&^~]*$              # Operators""",
    re.VERBOSE,
)
_ASKS_CODE = re.compile(r"\b(?:version|release|code|port|section|clause|id)\b|版本", re.I)
_NOT_CODE = re.compile(r"(?i:ww\d|\d+[KMB]|.*\d(?:st|nd|rd|th))")


@lru_cache(maxsize=4096)
def codes(text: str, question: str = "") -> tuple[str, ...]:
    """The pieces of a text that are codes. To a question about a version, so is 3.10."""
    chunks = (each.strip("\"'`").rstrip(".,;:!?") for each in _CHUNK.findall(without_markup(text)))
    return tuple(
        each
        for each in chunks
        if (_CODE.search(each) and not _NOT_CODE.fullmatch(each.lstrip("$£€")))
        or (re.fullmatch(r"\d+\.\d+", each) and _ASKS_CODE.search(question))
    )


@lru_cache(maxsize=4096)
def code_pattern(code: str) -> re.Pattern[str]:
    """Finds a code, in any case and spacing, where it is not part of a longer one. A flag's case counts."""
    parts = re.findall(r"[^\W\d]+|\d+|\S", code)
    joins = r"[ -]?" if code.replace("-", "").isalnum() else r"\s?"
    body = joins.join(
        re.escape(each)
        for each in parts
        if each != "-" or joins == r"\s?" or code[0] == "-" or code[-1] == "-"
    )
    if not any(map(str.isalnum, code)):
        signs = "[-+*<>=!|&^~" + r"()[\]{}" * any(each in code for each in "()[]{}") + "]"
        return re.compile(rf"(?<!{signs})(?<!{signs} ){body}(?! ?{signs})")
    longer = r"(?![A-Za-z\d_+#]|[./-][A-Za-z\d]|-(?!\S)|\(\w{1,4}\))"
    return re.compile(rf"(?<![A-Za-z\d_/-])(?<!\w\.)(?:(?i:v))?{body}{longer}", 0 if code[0] == "-" else re.I)
