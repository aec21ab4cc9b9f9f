import copy
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness_adapters.engine.engine import Engine
from harness_adapters.engine.limits import BatchLimits

TREES = ["llama", "mistral", "qwen", "gemma", "phi", "gpt2", "gpt_neox"]
CRAMPED = BatchLimits(tokens=13, logits=3, kv_cache_bytes=0, block_queries=5, call_cost=40)


@pytest.mark.parametrize("family", [*TREES, "bloom", "mamba"])
def test_scores_and_greedy_text_equal_transformers_own(bench, family):
    bench = bench(family)
    jobs = bench.mixed_jobs()
    assert bench.engine.shares_prefixes == (family in TREES)
    bench.check(jobs, bench.engine.run(jobs))


@pytest.mark.parametrize("family", ["mistral", "gpt2", "bloom", "mamba"])
def test_small_batches_in_another_order_give_the_same(bench, family):
    bench = bench(family)
    jobs = bench.mixed_jobs()[::-1]
    bench.check(jobs, Engine(bench.load(), CRAMPED).run(jobs))


@settings(max_examples=40)
@given(
    sequences=st.lists(
        st.tuples(st.lists(st.sampled_from([7, 8, 263]), min_size=2, max_size=24), st.integers(0, 23)),
        min_size=1,
        max_size=8,
    ),
    tokens=st.integers(1, 40),
    logits=st.integers(1, 10),
    slots=st.integers(0, 80),
)
def test_any_tree_of_prompts_equals_plain_forward_passes(bench, sequences, tokens, logits, slots):
    bench = bench("mistral")
    jobs = [
        bench.score(each, start % len(each)) if start % len(each) else bench.write(each, 3)
        for each, start in sequences
    ]
    limits = replace(CRAMPED, tokens=tokens, logits=logits, kv_cache_bytes=256 * slots)
    bench.check(jobs, Engine(copy.deepcopy(bench.reference), limits).run(jobs))


def test_jobs_on_either_side_of_a_change_of_rope_equal_their_own_passes(bench):
    bench = bench("phi3")
    jobs = [bench.score(range(5, 5 + length), 3) for length in (20, 60, 30)]
    bench.check(jobs, bench.engine.run(jobs))


def test_rows_that_transformers_would_mix_are_written_one_at_a_time(bench):
    bench = bench("rwkv")
    jobs = [bench.write(range(first, first + 6), 6) for first in (20, 30, 40)]
    bench.check(jobs, bench.engine.run(jobs))
