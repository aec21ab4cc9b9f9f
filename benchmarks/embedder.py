"""The embedder beside sentence-transformers, on the same passages: seconds to embed them, without loading.

Usage: HARNESS_TEST_DATA=... python benchmarks/embedder.py
"""

import os
import textwrap
from pathlib import Path
from time import perf_counter

import numpy as np
from sentence_transformers import SentenceTransformer

import harness

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

if __name__ == "__main__":
    sermons = sorted(Path(os.environ["HARNESS_TEST_DATA"], "sermons/spurgeon").iterdir())[:4]
    texts = [passage for file in sermons for passage in textwrap.wrap(file.read_text(), 600)]
    ours = harness.open_model(MODEL, "embed", device="cpu")
    theirs = SentenceTransformer(MODEL, device="cpu")
    requests = [harness.Embed("", text) for text in texts]
    list(ours.answer(requests[:8]))
    theirs.encode(texts[:8])

    start = perf_counter()
    outputs = dict(ours.answer(requests))
    middle = perf_counter()
    vectors = theirs.encode(texts)
    end = perf_counter()
    gap = np.abs(vectors - [outputs[number].vector for number in range(len(texts))]).max()
    print(
        f"{len(texts)} passages: harness {middle - start:.2f} s, sentence-transformers {end - middle:.2f} s"
    )
    print(f"Largest difference in a vector: {gap:.1e}")
