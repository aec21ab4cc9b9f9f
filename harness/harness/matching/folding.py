"""The form of a text that ignores case, accents, width and punctuation."""

import re
import unicodedata


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation, one space apart."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", plain.casefold()))
