from harness_plugins.corpus.readers import read_documents as read_documents
