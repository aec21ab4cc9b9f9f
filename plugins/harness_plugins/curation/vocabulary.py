"""English words and their usual parts of speech."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path


@cache
def tags() -> dict[str, str]:
    """Each word's Penn Treebank tag. TextBlob's lexicon is read as a file, as importing it takes a second."""
    lexicon = distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    lines = Path(str(lexicon)).read_text("utf-8").splitlines()
    return {fields[0]: fields[1] for line in lines if line[0] != ";" and len(fields := line.split()) > 1}
