"""What the engine saves, counted in tokens and passes."""

from dataclasses import replace

import pytest
import torch

from harness_adapters.engine.engine import Engine
from harness_adapters.engine.limits import BatchLimits


def watched(hf_model, limits=None):
    """An engine, and for each of its passes the tokens embedded and the rows projected."""
    # Hooks don't see the passes that a GPU replays.
    engine, tokens, rows = Engine(hf_model, limits or replace(BatchLimits.of(hf_model), triton=False)), [], []
    hf_model.get_input_embeddings().register_forward_hook(lambda _, x, __: tokens.append(x[0].numel()))
    hf_model.get_output_embeddings().register_forward_hook(lambda _, __, y: rows.append(y.shape[1]))
    return engine, tokens, rows


def test_each_distinct_prefix_is_computed_once(bench):
    bench = bench()
    jobs = [job for job in bench.mixed_jobs() if hasattr(job, "start")]
    engine, tokens, _ = watched(bench.load(), BatchLimits(32, 32, 1 << 20, 16, 100))
    bench.check(jobs, engine.run(jobs))
    assert sum(tokens) == len({tuple(job.tokens[:end]) for job in jobs for end in range(1, len(job.tokens))})
    assert max(tokens) <= 32


def test_a_prompt_serves_both_its_answer_and_its_score(bench):
    bench = bench()
    prompt = list(range(20, 60))
    jobs = [bench.score([*prompt, 7], len(prompt)), bench.write(prompt, 1)]
    engine, tokens, rows = watched(bench.load())
    bench.check(jobs, engine.run(jobs))
    assert (tokens, rows) == ([len(prompt)], [1])


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_only_scored_positions_get_logits_and_only_a_few_at_once(bench, family):
    bench = bench(family, vocab_size=150_000)
    jobs = [bench.score(range(5, 305), 290)]
    engine, _, rows = watched(bench.load(), BatchLimits(1024, 4, 1 << 20, 128, 100))
    bench.check(jobs, engine.run(jobs))
    assert rows == [4, 4, 2]


def test_results_come_before_later_jobs_are_computed(bench):
    bench = bench()
    jobs = [bench.score([first, *range(10, 30)], 5) for first in range(5, 55)]
    engine, tokens, _ = watched(bench.load(), BatchLimits(64, 64, 1 << 20, 16, 100))
    next(engine.run(jobs))
    assert len(tokens) == 1


def test_an_answer_that_repeats_itself_takes_fewer_passes_than_tokens(bench):
    bench = bench("gemma", tie_word_embeddings=True)
    jobs = [bench.write([0, 271, 30, 110], 60)]
    engine, tokens, _ = watched(bench.load())
    results = list(engine.run(jobs))
    bench.check(jobs, results)
    assert len(results[0][1].tokens) == 60
    assert len(tokens) < 20


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_released_model_is_as_it_was_given(bench, family):
    bench = bench(family)
    hf_model = Engine(bench.load()).release()
    torch.testing.assert_close(hf_model.state_dict(), bench.reference.state_dict(), rtol=0, atol=0)
    tokens = torch.arange(5, 30, device=hf_model.device)[None]
    assert hf_model(tokens).logits.equal(bench.reference(tokens).logits)
    tied = hf_model.get_output_embeddings().weight is hf_model.get_input_embeddings().weight
    assert tied == hf_model.config.tie_word_embeddings


def test_later_chunks_of_logits_need_no_further_pass_and_keep_the_models_cap(bench):
    bench = bench("gemma", final_logit_softcapping=1.0)
    jobs = [bench.score(range(5, 45), 1)]
    engine, tokens, rows = watched(bench.load(), BatchLimits(1024, 16, 1 << 20, 128, 100))
    bench.check(jobs, engine.run(jobs))
    assert (tokens, rows) == ([39], [16, 16, 7])
