import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU
from sklearn.metrics import f1_score

from harness.metrics import Metric
from harness.statistics.intervals import estimates

sentences = st.lists(st.sampled_from("abc"), max_size=8).map(" ".join)


def value(formula, items, bounds=(0, 1)):
    return estimates([Metric("m", formula=formula, bounds=bounds)], items)["m"].value


@given(pairs=st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_bleu_equals_sacrebleus_corpus_score(scored, pairs):
    bleu = BLEU()
    each = [bleu.corpus_score([output], [[reference]]) for output, reference in pairs]
    items = scored([[one.sys_len, one.ref_len, *one.counts, *one.totals] for one in each])
    outputs, references = zip(*pairs, strict=True)
    assert value("bleu", items) == pytest.approx(bleu.corpus_score(outputs, [references]).score / 100)


@given(pairs=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_f1_equals_scikit_learns_even_with_unused_labels(scored, pairs):
    true, said = np.array(pairs).T
    is_true, is_said = np.eye(5)[true], np.eye(5)[said]
    counts = np.stack([is_true * is_said, is_said > is_true, is_true > is_said], axis=2)
    macro, micro = value("macro_f1", scored(counts.reshape(-1, 15))), value("f1", scored(counts.sum(axis=1)))
    assert macro == pytest.approx(f1_score(true, said, average="macro"))
    assert micro == pytest.approx(f1_score(true, said, average="micro"))


def test_perplexity_pools_tokens_rather_than_texts(scored):
    items = scored([[math.log(2), 1], [3 * math.log(32), 3]])
    assert value("perplexity", items, (1, None)) == pytest.approx(16)


@pytest.mark.parametrize(("formula", "row"), [("ratio", [0, 0]), ("perplexity", [5000, 1])])
def test_a_metric_with_no_finite_value_is_left_out(scored, formula, row):
    assert estimates([Metric("m", formula=formula, bounds=(0, None))], scored([row, row])) == {}
