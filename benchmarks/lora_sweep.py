"""A sweep of LoRAs on the cloze task: our one command beside one lm-eval command each, in float32 on the CPU.

    python benchmarks/lora_sweep.py [--adapters 8] [--items 100] [--peer-commands N] [--folder DIR]

The adapters are random, of rank 64 on every linear layer. The exit status is 1 if lm-eval, which leaves
them unmerged, disagrees on a text or by more than 1e-3 on a log-probability.
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from side_by_side.answers import read_answers
from side_by_side.commands import Finished, measure
from side_by_side.workloads import WORKLOADS, Row, read_rows
from versus_lm_eval import HARNESS, Side, report_agreement, theirs

CLOZE = WORKLOADS["cloze"]


def save_adapters(base: str, folders: list[Path]) -> None:
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    config = LoraConfig(task_type="CAUSAL_LM", r=64, lora_alpha=16, target_modules="all-linear")
    tuned = get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype="float32"), config)
    for folder in folders:
        torch.manual_seed(int(folder.name))
        for weight in tuned.parameters():
            if weight.requires_grad:
                torch.nn.init.normal_(weight, std=0.03)
        tuned.save_pretrained(folder, save_embedding_layers=False)


def ours(models: list[str], items: int, folder: Path) -> tuple[Finished, list[Row]]:
    command = [HARNESS, "eval", *CLOZE.arguments(folder), "--model", *models, "--limit", items, "--json"]
    finished = measure([*command, "--dtype", "float32", "--device", "cpu", "--runs", folder / "runs"])
    return finished, json.loads(finished.stdout)["runs"]


def seconds(runs: list[Row], part: str) -> str:
    return " ".join(f"{run['seconds'][part]:.2f}" for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--adapters", type=int, default=8)
    parser.add_argument("--items", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=32, help="lm-eval's")
    parser.add_argument("--peer-commands", type=int, help="run only so many, and extrapolate from their mean")
    parser.add_argument("--folder", type=Path, help="keeps the adapters for another time")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        adapters = [(options.folder or scratch).resolve() / str(n) for n in range(options.adapters)]
        if absent := [each for each in adapters if not each.exists()]:
            # In a process of its own, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(save_adapters, options.model, absent).result()

        alone, base = ours([options.model], options.items, scratch)
        sweep, runs = ours(list(map(str, adapters)), options.items, scratch)
        print(f"the base alone: {alone.seconds:.1f} s, peak {alone.peak_mib:.0f} MiB")
        print(f"{len(runs)} adapters: {sweep.seconds:.1f} s, peak {sweep.peak_mib:.0f} MiB")
        print(f"  seconds to load: {seconds(runs, 'load')}")
        print(f"  seconds in the model: {seconds(runs, 'model')}; the base took {seconds(base, 'model')}")
        typical = statistics.median(run["seconds"]["model"] for run in runs)
        print(f"  the median adapter takes {typical / base[0]['seconds']['model']:.2f} of the base's time")

        agreed, taken = True, []
        for adapter, run in list(zip(adapters, runs, strict=True))[: options.peer_commands]:
            model, items = f"{options.model},peft={adapter}", read_rows(Path(run["items"]))
            peer = theirs(CLOZE, model, items, options.batch_size, scratch)
            taken.append(peer.command.seconds)
            print(
                f"lm-eval, adapter {adapter.name}: {taken[-1]:.1f} s, {peer.model_seconds:.1f} in the model"
            )
            agreed &= report_agreement(Side(sweep, run["seconds"]["model"], *read_answers(run)), peer)
    if taken:
        total = statistics.mean(taken) * len(runs)
        how = "measured" if len(taken) == len(runs) else f"extrapolated from {len(taken)}"
        print(f"{len(runs)} lm-eval commands: {total:.1f} s ({how}), {total / sweep.seconds:.2f}x our time")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
