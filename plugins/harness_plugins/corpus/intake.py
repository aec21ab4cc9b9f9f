from harness_plugins.corpus.ingest import is_gone as is_gone
