from harness_plugins.corpus.search import check_passages as check_passages
