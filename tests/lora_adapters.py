"""Fixtures that save peft adapters on tiny models, and score them with a plain forward pass."""

import warnings
from types import SimpleNamespace

import pytest

TEXTS = [
    "The capital of France is Paris.",
    "北京是中国的首都。",
    "William won the battle of Hastings in 1066.",
]


def _plain_logprobs(hf_model, tokenizer, texts=TEXTS):
    """Each text's log-probability after the start token, from one plain forward pass."""
    import torch

    found = []
    for text in texts:
        tokens = torch.tensor([tokenizer.bos_token_id, *tokenizer(text, add_special_tokens=False).input_ids])
        with torch.no_grad():
            logprobs = hf_model.eval()(input_ids=tokens[None]).logits[0, :-1].log_softmax(-1)
        found.append(logprobs.gather(1, tokens[1:, None]).sum().item())
    return found


@pytest.fixture(scope="session")
def plain_logprobs():
    return _plain_logprobs


@pytest.fixture(scope="session")
def logprobs():
    """`logprobs(model)`: the same figures from one of our models, which is closed as the runner closes it."""
    from harness import Logprobs, Prompt

    def ask(model, texts=TEXTS):
        ((_, output),) = model.answer([Logprobs("1", Prompt(), tuple(texts), rolling=True)])
        model.close()
        return list(output.logprobs)

    return ask


@pytest.fixture
def lora(tiny_model, tmp_path):
    """`lora(name, base, **config)` saves an adapter with peft, as a user's training script would.

    It gives the `folder`, the unmerged `hf_model` and `tokenizer` that were saved, and their `expected`
    log-probabilities. `prepare(hf_model, tokenizer)` changes both first.
    """

    def build(name="adapter", base=None, *, seed=0, prepare=None, on=None, saving=(), kind=None, **config):
        import peft
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        base = base or tiny_model()
        torch.manual_seed(seed)
        tokenizer = AutoTokenizer.from_pretrained(
            base if (base / "tokenizer.json").exists() else tiny_model()
        )
        hf_model = on or AutoModelForCausalLM.from_pretrained(base)
        folder = tmp_path / name
        if prepare:
            prepare(hf_model, tokenizer)
            tokenizer.save_pretrained(folder)
        with warnings.catch_warnings(action="ignore"):
            settings = {"task_type": "CAUSAL_LM", "target_modules": "all-linear", **config}
            tuned = peft.get_peft_model(hf_model, (kind or peft.LoraConfig)(**settings))
            for weight in tuned.parameters():
                if weight.requires_grad:
                    weight.data += torch.randn_like(weight) * 0.1
            tuned.peft_config["default"].base_model_name_or_path = str(base)
            tuned.save_pretrained(folder, **dict(saving))
        expected = _plain_logprobs(tuned, tokenizer)
        return SimpleNamespace(folder=folder, hf_model=tuned, tokenizer=tokenizer, expected=expected)

    return build
