import pytest
import torch
from transformers import AutoModelForCausalLM

from harness import Failure
from harness_adapters.engine import onednn
from harness_adapters.engine.engine import Engine


def check_all_but(bench, jobs, results, failed):
    results = dict(results)
    errors = [results.pop(index) for index in failed]
    assert all(isinstance(each, Failure) for each in errors)
    kept = sorted(results)
    assert len(kept) + len(failed) == len(jobs)
    bench.check([jobs[index] for index in kept], enumerate(results[index] for index in kept))
    return [each.error for each in errors]


def starved(bench, too_much):
    """An engine whose passes ask the allocator for too much when `too_much(tokens)`."""
    hf_model = bench.load()
    engine = Engine(hf_model)

    def allocate(_, inputs):
        if too_much(inputs[0]):
            torch.empty(1 << 60, dtype=torch.uint8)

    hf_model.get_input_embeddings().register_forward_pre_hook(allocate)
    return engine


@pytest.mark.parametrize(("family", "most"), [("llama", 20), ("bloom", 110)])
def test_running_out_of_memory_shrinks_the_batch_and_goes_on(bench, family, most):
    bench = bench(family)
    jobs, refused = bench.mixed_jobs(), []
    engine = starved(bench, lambda tokens: tokens.numel() > most and not refused.append(tokens))
    bench.check(jobs, engine.run(jobs))
    assert refused


def test_a_job_that_no_memory_holds_fails_alone(bench):
    bench = bench()
    jobs = [bench.score([9, 8, 7], 1), bench.score([6] * 50, 1), bench.write([9, 8], 2)]
    engine = starved(bench, lambda tokens: 6 in tokens)
    [error] = check_all_but(bench, jobs, engine.run(jobs), [1])
    assert "Out of memory on 49 tokens" in error


@pytest.mark.parametrize("family", ["llama", "mamba"])
def test_a_nan_fails_its_own_jobs_and_none_beside_them(bench, family):
    bench = bench(family)
    hf_model = bench.load()
    hf_model.get_input_embeddings().weight.data[399] = torch.nan
    prompts = ([5, 6, 7, 8], [5, 6, 399, 8], [5, 6, 9, 8])
    jobs = [bench.score(each, 2) for each in prompts] + [bench.write(each, 3) for each in prompts]
    errors = check_all_but(bench, jobs, Engine(hf_model).run(jobs), [1, 4])
    assert all("not finite" in error for error in errors)


def test_a_token_outside_the_models_vocabulary_fails_alone(bench):
    bench = bench()
    jobs = [bench.score([5, 400, 7], 1), bench.score([5, 399, 7], 1)]
    assert "tokenizer" in check_all_but(bench, jobs, bench.engine.run(jobs), [0])[0]


def smear(_, __, hidden):
    return hidden + torch.nn.functional.pad(hidden, (0, 0, 1, -1))


def test_a_layer_that_mixes_neighbours_outside_attention_gets_plain_batches(bench):
    hf_model = bench().load()
    hf_model.model.layers[0].mlp.register_forward_hook(smear)
    assert not Engine(hf_model).shares_prefixes


def test_in_bfloat16_one_stray_score_is_rounding_and_a_mixing_layer_is_not():
    def move_one_score(_, __, logits):
        if not passes:
            logits[0, 0, 0] += 50
        passes.append(logits)

    hf_model = AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct", dtype="bfloat16")
    passes = []
    with hf_model.lm_head.register_forward_hook(move_one_score):
        engine = Engine(hf_model)
    assert engine.shares_prefixes
    engine.release().model.layers[0].mlp.register_forward_hook(smear)
    assert not Engine(hf_model).shares_prefixes


def test_the_default_kernel_is_kept_where_torchs_private_one_is_wrong(monkeypatch):
    monkeypatch.setattr(onednn, "packed_linear", lambda inputs, weight: inputs * 0)
    assert not onednn.packing_pays.__wrapped__()
