import json
import shutil

import pytest
import torch
from float32 import in_float32  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer


@pytest.fixture
def ask():
    """A model's results, in the order of the requests."""

    def ask(model, *requests):
        results = dict(model.answer(requests))
        return [results[position] for position in range(len(requests))]

    return ask


@pytest.fixture
def copy_of(tiny_model, tmp_path):
    """A tiny model that a test may change, with `changes` made to its JSON files."""

    def copy(changes=None, name="model", **options):
        folder = shutil.copytree(tiny_model(**options), tmp_path / name)
        for file, values in (changes or {}).items():
            (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | values))
        return folder

    return copy


@pytest.fixture
def large(monkeypatch):
    """Tiny models are treated as large ones, and have several tiles."""
    monkeypatch.setattr("harness_adapters.local.model._UPCAST_ON_USE_BYTES", 0)
    monkeypatch.setattr("harness_adapters.engine.upcast._TILE_ROWS", 24)
    monkeypatch.setattr("harness_adapters.engine.fbgemm._CHUNK_WEIGHTS", 2000)


class Plain:
    """transformers alone, one sequence at a time."""

    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.hf_model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def ids(self, text):
        return self.tokenizer(text, add_special_tokens=False).input_ids

    @torch.inference_mode()
    def logprob(self, before, scored):
        logits = self.hf_model(torch.tensor([[*before, *scored][:-1]])).logits[0, len(before) - 1 :]
        return pytest.approx(logits.log_softmax(-1)[range(len(scored)), scored].sum().item(), abs=1e-3)

    def generate(self, ids, count):
        tokens = torch.tensor([ids])
        options = {"attention_mask": torch.ones_like(tokens), "do_sample": False, "pad_token_id": 0}
        return self.hf_model.generate(tokens, max_new_tokens=count, **options)[0, len(ids) :].tolist()


@pytest.fixture(scope="session")
def plain():
    return Plain
