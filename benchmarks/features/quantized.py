"""The cloze job on the model as bitsandbytes saves it in 4 bits."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.case import Case, need
from benchmarks.features.workloads import cloze
from benchmarks.ours import time_eval
from benchmarks.results import Result
from benchmarks.timing import time_call


def _save_in_4_bits(model: str, folder: Path) -> None:
    from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

    config = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
    AutoModelForCausalLM.from_pretrained(model, quantization_config=config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)


def measure(case: Case) -> Iterator[Result]:
    need("bitsandbytes")
    folder = case.folder / "nf4"
    time_call(case.folder, partial(_save_in_4_bits, case.model, folder))
    ours = time_eval(case, "quantized", cloze(case, 10).task, folder, **case.hardware)
    yield Result("quantized", ours.run.summary.n, ours)
