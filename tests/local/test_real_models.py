import pytest

from harness.prompts import Prompt
from harness.requests import Decoding, Generate, Logprobs
from harness_adapters.local.model import LocalModel

PASSAGE = "Rollo's men swore fealty to King Charles III of West Francia in 911."
CLOZES = [
    (f"{PASSAGE} To whom did they swear? They swore fealty to", " King Charles III"),
    (f"{PASSAGE} When was that? It was in", " 911"),
    ("中国的首都是哪里？", " 北京"),
]


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_model_scores_and_writes_as_transformers_does(ask, plain, name):
    model = LocalModel(name)
    written = [Generate("", Prompt.raw(text), Decoding(max_tokens=8)) for text, _ in CLOZES]
    scored = [Logprobs("", Prompt.raw(text), (answer,)) for text, answer in CLOZES]
    outputs = ask(model, *written, *scored)
    assert model.engine.shares_prefixes
    model.close()
    reference = plain(model.folder)
    for (text, answer), writing, scoring in zip(CLOZES, outputs[:3], outputs[3:], strict=True):
        ids = reference.ids(text)
        assert writing.text == reference.tokenizer.decode(
            reference.generate(ids, 8), skip_special_tokens=True
        )
        assert scoring.logprobs == (reference.logprob(ids, reference.ids(answer)),)
