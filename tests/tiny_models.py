"""A pytest plugin: tiny models with random weights and a real tokenizer, saved as users' checkpoints are."""

import contextlib
import functools
import importlib.util
import re
from pathlib import Path

import pytest

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|{{ message.role }}|>\n{{ message.content }}<|end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)
_TEXT = """Question: Who won the battle of Hastings in 1066? Answer: William the Conqueror won it.
Question: What is the capital of France? Answer: The capital of France is Paris.
The Roman empire fell in the west in the year 476, and the eastern empire stood until 1453.
Answer: A. Answer: B. Answer: C. Answer: D. Yes or no, true or false, positive or negative.

以下是单项选择题，请直接给出正确答案的选项。答案：北京是中国的首都。
"""
_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 2048,
}
_GROUPED = {**_DECODER, "num_key_value_heads": 2, "head_dim": 8}
# With tied embeddings these families only repeat their last token.
_UNTIED = {"tie_word_embeddings": False}
_LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [3.0] * 4}
# family: (transformers' model type, whether the tokenizer adds BOS, configuration)
FAMILIES = {
    "llama": ("llama", True, _GROUPED),
    "mistral": ("mistral", True, {**_GROUPED, "sliding_window": 16}),
    "qwen": ("qwen3", False, _GROUPED),
    "gemma": ("gemma2", True, {**_GROUPED, "sliding_window": 16, **_UNTIED, "attn_logit_softcapping": 2.0}),
    "phi": ("phi", False, _DECODER),
    "phi3": (
        "phi3",
        True,
        {**_DECODER, "original_max_position_embeddings": 40, "rope_parameters": _LONG_ROPE},
    ),
    "rwkv": ("rwkv", False, {"hidden_size": 32, "num_hidden_layers": 2}),
    "gpt2": ("gpt2", False, {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 2048}),
    "gpt_neox": ("gpt_neox", False, _DECODER),
    "bloom": ("bloom", False, {"hidden_size": 32, "n_layer": 2, "n_head": 4, **_UNTIED}),
    "mamba": ("mamba", False, {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4, **_UNTIED}),
}


def real_templates():
    """The chat templates of published models, which ship in trl, by name."""
    folder = Path(importlib.util.find_spec("trl").origin).with_name("chat_templates")
    return {file.stem: file for file in sorted(folder.glob("*.jinja")) if "_training" not in file.stem}


def tiny_tokenizer(adds_bos=False, chat=False):
    """`chat` is true, false, or the name of a real template, whose markers become special tokens.

    The marker that ends its assistant's turn is then the end token.
    """
    from jinja2 import TemplateError
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "<|end|>", "<|system|>", "<|user|>", "<|assistant|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator([_TEXT], trainer)
    if adds_bos:
        backend.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="<|end|>")
    tokenizer.chat_template = CHAT_TEMPLATE if chat else None
    if isinstance(chat, str):
        tokenizer.chat_template = real_templates()[chat].read_text(encoding="utf-8")
        markers = r"<\|?[a-z_]+\|>|<\|[a-z_]+>|<｜[\w▁]+｜>|</?think>|\[/?[A-Z_]{4,}\]"
        found = sorted(set(re.findall(markers, tokenizer.chat_template)))
        tokenizer.add_special_tokens({"eos_token": "</s>", "extra_special_tokens": found})
        turn = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "LAST"}]
        # Some multimodal templates take only typed parts.
        with contextlib.suppress(TemplateError):
            after = tokenizer.apply_chat_template(turn, tokenize=False).partition("LAST")[2]
            tokenizer.eos_token = next((each for each in found if after.startswith(each)), "</s>")
    return tokenizer


@pytest.fixture(scope="session", autouse=True)
def _float32_on_any_cpu():
    """Expected values are float32's, also on a CPU that would run a bfloat16 checkpoint as it is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("harness.devices._cpu_has_bfloat16", lambda: False)
        yield


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """`tiny_model(family="llama", seed=0, chat=False, **config)` gives the model's folder.

    The folder is shared between tests: copy it before changing it. `config` overrides the family's
    configuration, as in `max_position_embeddings=64`. The tokenizer is byte-level, so it takes any text.
    `chat` may name one of `real_templates()`.
    """

    @functools.cache
    def build(family="llama", seed=0, chat=False, **config):
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM

        model_type, adds_bos, sizes = FAMILIES[family]
        tokenizer = tiny_tokenizer(adds_bos, chat)
        # With the usual small weights a model repeats one token whatever it reads, which hides faults.
        shared = {"vocab_size": len(tokenizer), "initializer_range": 0.2, "pad_token_id": None}
        ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            model = AutoModelForCausalLM.from_config(
                AutoConfig.for_model(model_type, **(shared | ends | sizes | config))
            )
        folder = tmp_path_factory.mktemp(f"tiny-{family}")
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return build
