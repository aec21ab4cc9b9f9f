"""Writes lm_eval_agronomy.json: lm-eval's own log-probabilities, which take it minutes on a CPU.

Run with HARNESS_TEST_DATA set and the lm-eval extra installed.
"""

import json
import os
from importlib.metadata import version
from pathlib import Path

import lm_eval
import yaml

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

if __name__ == "__main__":
    definitions, data = Path(lm_eval.__file__).parent / "tasks/cmmlu", Path(os.environ["HARNESS_TEST_DATA"])
    task = yaml.safe_load((definitions / "_default_template_yaml").read_text())
    own = yaml.safe_load((definitions / "cmmlu_agronomy.yaml").read_text())
    files = {split: str(data / "cmmlu" / split / "agronomy.csv") for split in ("test", "dev")}
    task |= {"task": "agronomy", "description": own["description"]}
    task |= {"dataset_path": "csv", "dataset_kwargs": {"data_files": files}}
    results = lm_eval.simple_evaluate(
        "hf", f"pretrained={MODEL},dtype=float32", tasks=[task], num_fewshot=5, limit=48, device="cpu"
    )
    samples = sorted(results["samples"]["agronomy"], key=lambda sample: sample["doc_id"])
    record = {
        "lm_eval": version("lm_eval"),
        "model": MODEL,
        "accuracy": results["results"]["agronomy"]["acc,none"],
        "logprobs": [[round(logprob, 5) for logprob, _ in sample["filtered_resps"]] for sample in samples],
    }
    Path(__file__).with_name("lm_eval_agronomy.json").write_text(json.dumps(record) + "\n")
