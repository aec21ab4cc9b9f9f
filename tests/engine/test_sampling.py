from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from transformers import TemperatureLogitsWarper, TopPLogitsWarper

from harness_adapters.engine.engine import Engine
from harness_adapters.engine.limits import BatchLimits


def test_samples_follow_transformers_temperature_and_top_p(bench):
    bench, prompt, count = bench(), [5, 6, 7], 3000
    jobs = [bench.write(prompt, 1, temperature=0.5, top_p=0.6, seed=seed) for seed in range(count)]
    drawn = Counter(done.tokens[0] for _, done in bench.engine.run(jobs))
    tokens = torch.tensor([prompt], device=bench.reference.device)
    logits = bench.reference(tokens).logits[:, -1].detach().cpu().double()
    shares = TopPLogitsWarper(0.6)(None, TemperatureLogitsWarper(0.5)(None, logits))[0].softmax(-1)
    allowed = shares.nonzero().flatten().tolist()
    assert sorted(drawn) == allowed
    assert chisquare([drawn[token] for token in allowed], shares[allowed] * count).pvalue > 0.01


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_a_sample_depends_on_its_seed_and_not_on_its_neighbours(bench, family):
    bench = bench(family)
    jobs = [bench.write([5, 6, 7], 12, temperature=1.0, seed=seed) for seed in range(4)]
    together = dict(bench.engine.run(jobs))
    apart = Engine(bench.load(), BatchLimits(1, 1, 0, 1, 0))
    assert [done for job in jobs for _, done in apart.run([job])] == [together[n] for n in range(4)]
    assert len(set(together.values())) == 4
