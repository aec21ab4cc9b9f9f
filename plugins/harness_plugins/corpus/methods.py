from harness_plugins.corpus.search import SearchMethod as Method
from harness_plugins.corpus.search import check_passages

__all__ = ["Method", "check_passages"]
