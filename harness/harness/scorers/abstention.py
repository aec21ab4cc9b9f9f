"""Whether a reply says that its question has no answer."""

import re

from harness.text import fold

_SOURCE = "(?:passage|text|context|paragraph|article|document|information)"
_ABSTAINS = re.compile(
    r"\bunanswerable\b|\bnot answerable\b|^(?:none|unknown|n a|impossible)$"
    r"|\bno (?:answer|mention|information)\b"
    r"|\b(?:cannot|can t|can not|unable to|not possible to|impossible to) (?:be )?"
    r"(?:answer|answered|determine|determined|tell|say|found|find)\b"
    r"|\b(?:not enough|insufficient) information\b|\bi (?:do not|don t) know\b"
    r"|\b(?:not|isn t) (?:\w+ly )?(?:mentioned|stated|specified|given|provided)(?:$| (?:in|by) the )"
    rf"|\b{_SOURCE}(?: \w+)? (?:does not|doesn t|never) (?:\w+ly )?"
    r"(?:say|state|mention|specify|give|provide|contain|answer|tell|name|include)"
    r"|[无不][法能](?:回答|确定|得知|判断)|(?:没有?|未)(?:提到|提及|给出|说明|答案)|不知道"
)
_GOES_ON_TO_GUESS = re.compile(r"\b(?:but|however|although|probably|likely|perhaps)\b|但是?|不过|可能是")


def abstains(reply: str) -> bool:
    """One that goes on to guess does not."""
    text = fold(reply)
    found = _ABSTAINS.search(text)
    return found is not None and not _GOES_ON_TO_GUESS.search(text, found.end())
