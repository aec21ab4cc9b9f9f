import functools

import numpy as np
import pytest
import torch

from harness_adapters.engine.engine import Engine
from harness_adapters.jobs import GenerateJob, LogprobJob
from harness_adapters.local.model import LocalModel


class Bench:
    """An engine, beside a second copy of its model that only transformers' own code runs.

    Both are on the GPU where there is one.
    """

    def __init__(self, folder):
        self.load = lambda dtype="float32": LocalModel(str(folder), dtype=dtype).load_hf_model()
        self.reference = self.load()
        self.engine = Engine(self.load())

    @torch.inference_mode()
    def check(self, jobs, results):
        results = sorted(results, key=lambda each: each[0])
        assert [index for index, _ in results] == list(range(len(jobs)))
        for job, (_, done) in zip(jobs, results, strict=True):
            tokens = torch.tensor(job.tokens, dtype=torch.long, device=self.reference.device)[None]
            if isinstance(job, LogprobJob):
                logprobs = self.reference(tokens[:, :-1]).logits[0, job.start - 1 :].log_softmax(-1)
                targets = tokens[0, job.start :]
                assert done.logprob == pytest.approx(
                    logprobs.gather(1, targets[:, None]).sum().item(), abs=1e-3
                )
                assert done.greedy == logprobs.argmax(-1).equal(targets)
            else:
                plain = self.reference.generate(
                    tokens,
                    attention_mask=torch.ones_like(tokens),
                    max_new_tokens=job.max_tokens,
                    do_sample=False,
                    eos_token_id=ENDS,
                    pad_token_id=0,
                )
                assert list(done.tokens) == plain[0, tokens.shape[1] :].tolist()

    @staticmethod
    def score(tokens, start):
        return LogprobJob(np.array(tokens, dtype=np.int32), start)

    @staticmethod
    def write(tokens, max_tokens, **sampling):
        return GenerateJob(
            np.array(tokens, dtype=np.int32), max_tokens, lambda new: new[-1] in ENDS, **sampling
        )

    def mixed_jobs(self):
        """Shots shared by all, questions shared by some, repeats, and prompts that are prefixes of others."""
        random = np.random.default_rng(0)

        def draw(count):
            return random.integers(5, 400, count).tolist()

        shots, jobs = draw(70), []
        for length in (1, 3, 9, 30):
            prompt = shots + draw(length)
            jobs += [self.score(prompt + draw(count), len(prompt)) for count in (1, 1, 4)]
            jobs += [self.write(prompt, 8), self.write(draw(length), 12)]
        return [*jobs, jobs[0], jobs[3], self.score(shots, 1), self.write(shots[:20], 5)]


# One token in sixteen ends an answer, so rows stop at different steps.
ENDS = list(range(1, 400, 16))


@pytest.fixture(scope="session")
def bench(tiny_model):
    return functools.cache(lambda family="llama", **config: Bench(tiny_model(family, **config)))
