"""LoRA SFT of SmolLM2-135M: `harness train` beside plain trl, on the same rows in the same order.

    python benchmarks/training.py [--rows 48] [--dtype bfloat16] [--only harness trl-one-by-one]

Each contender has a process of its own, so that its peak memory is its own. Speed is the tokens of prompts
and answers, without padding, over the seconds inside the training steps. Needs $HARNESS_TEST_DATA.
"""

import argparse
import json
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import harness

MODEL = "HuggingFaceTB/SmolLM2-135M"
BATCH, RATE, LONGEST = 8, 3e-4, 512
# All make the same steps from the same rows, but for packing, which regroups them.
TRL: dict[str, dict[str, Any]] = {
    "trl-one-by-one": {"per_device_train_batch_size": 1, "gradient_accumulation_steps": BATCH},
    "trl-padded": {"per_device_train_batch_size": BATCH},
    "trl-padding-free": {
        "per_device_train_batch_size": 2,
        "gradient_accumulation_steps": BATCH // 2,
        "padding_free": True,
        "max_length": None,
    },
    "trl-packed": {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2, "packing": True},
}


def read_rows(count: int, tokenizer: Any) -> tuple[list[dict[str, str]], int]:
    """The first rows that need no cutting, and their tokens."""
    table = harness.Table(Path(os.environ["HARNESS_TEST_DATA"], "general", "self_instruct_en.jsonl"))
    rows, sizes = [], []
    for example in harness.Data.of(table).examples():
        row = {"prompt": example.prompt.as_text(), "completion": f" {example.completion}"}
        if (size := len(tokenizer(row["prompt"] + row["completion"]).input_ids) + 1) <= LONGEST:
            rows.append(row)
            sizes.append(size)
    return rows[:count], sum(sizes[:count])


def with_trl(name: str, rows: list[dict[str, str]], dtype: str, out: str) -> None:
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    from harness_adapters.local.checkpoint import locate

    options = {
        "num_train_epochs": 1,
        "learning_rate": RATE,
        "lr_scheduler_type": "cosine",
        "max_length": LONGEST,
        "seed": 0,
        "use_cpu": True,
        "bf16": dtype == "bfloat16",
        "model_init_kwargs": {"dtype": dtype},
        "gradient_checkpointing": False,
        "logging_steps": 1,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    SFTTrainer(
        str(locate(MODEL)),
        SFTConfig(out, **options | TRL[name]),
        train_dataset=Dataset.from_list(rows),
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"),
    ).train()


def with_harness(rows: list[dict[str, str]], dtype: str, out: str) -> None:
    from harness_plugins.training.rows import Example

    examples = [Example(harness.Prompt.raw(row["prompt"]), row["completion"][1:]) for row in rows]
    options = {"epochs": 1, "batch_size": BATCH, "learning_rate": RATE, "warmup": 0, "checkpoints": 1}
    harness.train("sft", MODEL, examples, out, dtype=dtype, device="cpu", **options)


def measure(name: str, count: int, dtype: str) -> dict[str, Any]:
    os.dup2(2, 1)
    import transformers.trainer

    from harness_adapters.local.checkpoint import locate

    seconds, losses = [], []

    class Clock(transformers.TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            self.start = time.perf_counter()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            seconds.append(time.perf_counter() - self.start)

        def on_log(self, *_: Any, logs: dict[str, float], **__: Any) -> None:
            losses.extend([round(logs["loss"], 4)] if "loss" in logs else [])

    transformers.trainer.DEFAULT_CALLBACKS.append(Clock)
    rows, tokens = read_rows(count, transformers.AutoTokenizer.from_pretrained(locate(MODEL)))
    with tempfile.TemporaryDirectory() as out:
        if name == "harness":
            with_harness(rows, dtype, out)
        else:
            with_trl(name, rows, dtype, out)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {
        "tokens": tokens,
        "tokens_a_second": round(tokens / sum(seconds)),
        "peak_mb": peak,
        "losses": losses,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=48)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--only", nargs="+", choices=["harness", *TRL], default=["harness", *TRL])
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.only:
            print(
                name, json.dumps(pool.submit(measure, name, options.rows, options.dtype).result()), flush=True
            )


if __name__ == "__main__":
    main()
