"""The GPU's paths. Without a GPU the attention kernel runs in Triton's interpreter, and the rest skip."""

import sys
from dataclasses import replace

import pytest
import torch

from harness_adapters.engine.engine import Engine
from harness_adapters.engine.limits import BatchLimits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton is built for Linux only")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def with_triton(hf_model, **limits):
    engine = Engine(hf_model, replace(BatchLimits.of(hf_model), triton=True, **limits))
    assert engine.limits.triton
    assert engine.shares_prefixes
    return engine


@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("llama", {"num_attention_heads": 6, "hidden_size": 48, "head_dim": 20}),
        ("gemma", {}),
        ("gpt2", {"n_head": 1}),
    ],
)
def test_the_kernel_equals_transformers_own_attention(bench, family, config):
    bench = bench(family, **config)
    jobs = bench.mixed_jobs()[8:16]
    bench.check(jobs, with_triton(bench.load(), tokens=90).run(jobs))


def test_without_triton_the_tree_is_kept(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "harness_adapters.engine.triton", None)
    bench = bench()
    jobs = bench.mixed_jobs()
    engine = Engine(bench.load(), replace(BatchLimits.of(bench.reference), triton=True))
    assert engine.shares_prefixes
    assert not engine.limits.triton
    bench.check(jobs, engine.run(jobs))


def passes_through_python(bench, hf_model, jobs):
    engine, passes = with_triton(hf_model), []
    hf_model.get_input_embeddings().register_forward_hook(lambda *_: passes.append(1))
    bench.check(jobs, engine.run(jobs))
    return len(passes)


@needs_gpu
@pytest.mark.parametrize("family", ["llama", "mistral", "qwen", "gemma", "phi", "gpt2", "gpt_neox"])
def test_replayed_passes_equal_transformers_own(bench, family):
    bench = bench(family)
    jobs = [bench.write(range(5 + n, 25 + n + n % 7), 40) for n in range(200)]
    assert passes_through_python(bench, bench.load(), jobs) < 12


@needs_gpu
def test_a_model_that_reads_its_results_as_it_goes_is_not_replayed(bench):
    bench = bench()
    hf_model = bench.load()
    hf_model.model.norm.register_forward_hook(lambda _, __, hidden: hidden * bool(hidden.abs().sum()))
    jobs = [bench.write(range(5 + n, 25 + n), 40) for n in range(40)]
    assert passes_through_python(bench, hf_model, jobs) > 12


@needs_gpu
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_is_as_near_to_float32_as_transformers_own(bench, dtype):
    bench = bench("mistral", head_dim=128)
    jobs = [bench.score(range(5 + n, 150 + 2 * n), 140) for n in range(60)]

    def scores(engine):
        return torch.tensor([done.logprob for _, done in sorted(engine.run(jobs))])

    def plain(hf_model):
        rows = [torch.tensor(job.tokens, dtype=torch.long, device="cuda") for job in jobs]
        logits = [hf_model(row[None]).logits[0, 139:-1].float() for row in rows]
        loss = torch.nn.CrossEntropyLoss(reduction="sum")
        return torch.tensor([-loss(each, row[140:]).item() for each, row in zip(logits, rows, strict=True)])

    exact = plain(bench.reference)
    ours, theirs = scores(with_triton(bench.load(dtype))), plain(bench.load(dtype))
    assert (ours - exact).abs().mean() < 1.5 * (theirs - exact).abs().mean()
