"""The cloze job on a random 7B checkpoint with a LoRA adapter, for its peak memory and its time.

The checkpoint has Mistral 7B's layers in bfloat16, and takes 13.5 GiB of disk while this runs.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.case import Case
from benchmarks.features.workloads import cloze
from benchmarks.ours import one_way, time_eval
from benchmarks.results import Aim, Result
from benchmarks.timing import time_call


def _save_models(tokenizer_from: str, base: Path, adapter: Path, seed: int) -> None:
    """One tensor at a time, so that making the model takes little memory."""
    import torch
    from peft import LoraConfig, get_peft_model
    from safetensors.torch import save_file
    from transformers import AutoTokenizer, MistralConfig, MistralForCausalLM

    tokenizer = AutoTokenizer.from_pretrained(tokenizer_from)
    config = MistralConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, dtype="bfloat16")
    for part in (tokenizer, config):
        part.save_pretrained(base)
    with torch.device("meta"):
        model = MistralForCausalLM(config)
    torch.manual_seed(seed)
    # Drawing seven billion numbers would take minutes, so each matrix is a slice of one pool.
    pool = (torch.randn(2 * len(tokenizer) * config.hidden_size) * 0.02).bfloat16()

    def drawn(shape: torch.Size) -> torch.Tensor:
        start = int(torch.randint(len(pool) - shape.numel(), ()))
        return pool[start : start + shape.numel()].view(shape).clone()

    files = {name: f"model-{number}.safetensors" for number, name in enumerate(model.state_dict())}
    for name, weight in model.state_dict().items():
        values = drawn(weight.shape) if weight.ndim > 1 else torch.ones(weight.shape, dtype=torch.bfloat16)
        save_file({name: values}, base / files[name])
    (base / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))

    lora = LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear")
    names = get_peft_model(model, lora).state_dict().items()
    lora.base_model_name_or_path = str(base)
    lora.save_pretrained(str(adapter))
    weights = {name.replace(".default", ""): drawn(each.shape) for name, each in names if "lora_" in name}
    save_file(weights, adapter / "adapter_model.safetensors")


def measure(case: Case) -> Iterator[Result]:
    base, adapter = case.folder / "base", case.folder / "adapter"
    time_call(case.folder, partial(_save_models, case.model, base, adapter, case.seed))
    ours = time_eval(one_way(case), "large", cloze(case, 4).task, adapter, **case.hardware)
    peak = Aim("peak GiB:", ours.first.peak_mib / 1024, "most", 16)
    yield Result("large: 7B with a LoRA adapter", ours.run.summary.n, ours, aims=[peak])
