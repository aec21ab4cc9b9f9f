"""What a recipe builds its trl trainer with: the model, and the user's settings as trl's arguments."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import datasets
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from peft import LoraConfig, get_peft_model
from transformers import PrinterCallback, set_seed

from harness import InputError
from harness.errors import one_line
from harness.store import Lineage
from harness_adapters.local import LocalModel, PromptTokenizer
from harness_plugins.training.output import OutputFolder
from harness_plugins.training.plan import TrainingSettings

log = logging.getLogger(__name__)

T = TypeVar("T")

_DEFAULT_BATCH_SIZE = 8
_MIN_STEPS_PER_EPOCH = 10
_BITSANDBYTES = ("nf4", "bitsandbytes")
# The activations that a layer saves for each token, in multiples of the hidden size.
_ACTIVATIONS_PER_LAYER = 18
# A trained weight's gradient, Adam's two moments, and its copy in 16 bits.
_TRAINING_BYTES = 14
# Wide feed-forward layers keep twice the usual states, and the backward pass needs room too.
_GPU_MARGIN = 3
_GPU_MIN_TOKENS, _GPU_MAX_TOKENS = 2048, 16384
_CPU_BYTES, _CPU_TOKENS = 4 << 30, 512


@dataclass(frozen=True)
class Batching:
    size: int
    """Rows in a step, over all processes."""
    per_device: int
    accumulation_steps: int


@dataclass
class TrainingSession:
    settings: TrainingSettings
    """With the learning rate and the precision filled in."""
    parent: LocalModel
    device: str
    output: OutputFolder
    lineage: Lineage
    counts: Counter[str] = field(default_factory=Counter)
    """Whatever is counted here is reported, and stored in the lineage."""

    def __post_init__(self) -> None:
        # This also gives each process its GPU.
        self.processes: Any = PartialState(cpu=self.device == "cpu")

    @property
    def tokenizer(self) -> PromptTokenizer:
        """The tokenizer, and the rendering of prompts that evaluation uses."""
        return self.parent.tokenizer

    @cached_property
    def memory(self) -> "MemoryBudget":
        return measure_memory(self._hf_model, str(self.settings.dtype), on_gpu=self.device == "cuda")

    def batching(self, rows: int, micro_batch: range | None = None) -> Batching:
        """Splits a batch between processes and micro-batches, whose sizes `micro_batch` bounds."""
        processes, least = self.processes.num_processes, micro_batch.start if micro_batch else 1
        usual = min(_DEFAULT_BATCH_SIZE, rows // _MIN_STEPS_PER_EPOCH)
        size = self.settings.batch_size or processes * max(least, usual // processes)
        own, left = divmod(size, processes)
        if left or own < least:
            raise InputError(
                f"A batch of {size} can't give each of {processes} processes the same {least} or more rows. "
                f"Give --batch-size {processes * max(least, own + 1)}."
            )
        at_once = max((count for count in micro_batch or () if own % count == 0), default=own)
        return Batching(size, at_once, own // at_once)

    def trainer(
        self,
        kind: Callable[..., T],
        config: Callable[..., Any],
        rows: Sequence[Mapping[str, Any]],
        held_out: Sequence[Mapping[str, Any]] = (),
        *,
        micro_batch: range | None = None,
        row_tokens: int | None = None,
        micro_batch_tokens: int | None = None,
        **options: Any,
    ) -> T:
        """A trl trainer of some `kind` on the rows. `options` go to its `config` beside the user's settings.

        Args:
            micro_batch: The allowed numbers of rows in a micro-batch. By default it is a whole step's.
            row_tokens: The longest row's tokens, to judge whether a micro-batch will fit in memory.
            micro_batch_tokens: The tokens in a micro-batch, for a trainer that forms its own.
        """
        length = self.settings.max_length or self.tokenizer.context_length
        batching = self.batching(len(rows), micro_batch)
        tokens = batching.per_device * (row_tokens or length)
        arguments = {
            **self._schedule(len(rows), batching),
            **self._computing(min(tokens, micro_batch_tokens or tokens)),
            "max_length": length,
        }
        self.counts["rows"] = len(rows)
        self._report_counts()
        with self.processes.main_process_first():
            # Only after all checks, so that bad input never deletes what the folder held.
            self.output.begin(self.lineage)
            stored = self._stored(rows, "rows"), self._stored(held_out, "held_out") if held_out else None
        made = config(self.output.work, **arguments | options)
        # With several GPUs in one process, transformers would use DataParallel, which trl refuses.
        made._n_gpu = min(made.n_gpu, 1)
        trainer: Any = kind(
            model=self._hf_model,
            args=made,
            train_dataset=stored[0],
            eval_dataset=stored[1],
            processing_class=self.tokenizer.hf_tokenizer,
        )
        trainer.remove_callback(PrinterCallback)
        return trainer  # type: ignore[no-any-return]

    @cached_property
    def _hf_model(self) -> Any:
        """A new LoRA adapter goes on top of the parent's own, so the whole parent is DPO's reference."""
        settings = self.settings
        qlora = not settings.full and self.parent.profile().settings.get("quantization") in _BITSANDBYTES
        hf_model = self.parent.load_hf_model(keep_quantized=qlora)
        if settings.full:
            return hf_model
        if qlora:
            # The Trainer does not move a quantized model.
            hf_model.to(self.processes.device)
            for layer in hf_model.modules():
                # In eval mode on such a CPU, bitsandbytes would repack a weight, which breaks training.
                if hasattr(layer, "support_avx512bf16_for_cpu"):
                    layer.support_avx512bf16_for_cpu = False
        targets = settings.lora_targets or ()
        lora = LoraConfig(
            task_type="CAUSAL_LM",
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            target_modules=list(targets) or "all-linear",
        )
        names = {name.rpartition(".")[2] for name, _ in hf_model.named_modules()}
        if absent := [name for name in targets if name.rpartition(".")[2] not in names]:
            raise InputError(
                f'The model has no layer "{absent[0]}". Correct --lora-targets, or leave it out.'
            )
        set_seed(settings.seed)
        try:
            return get_peft_model(hf_model, lora)
        except ValueError as error:
            raise InputError(
                f"peft can't adapt these layers ({one_line(error)[:200]}). Use --lora-targets or --full."
            ) from error

    def _schedule(self, rows: int, batching: Batching) -> dict[str, Any]:
        settings = self.settings
        steps = settings.steps or math.ceil(settings.epochs * math.ceil(rows / batching.size))
        return {
            "num_train_epochs": settings.epochs,
            "max_steps": settings.steps or -1,
            "learning_rate": settings.learning_rate,
            "lr_scheduler_type": settings.schedule.replace("constant", "constant_with_warmup"),
            # Rounded down: the first step of a warm-up learns nothing, which a short run can't afford.
            "warmup_steps": int(steps * settings.warmup),
            "per_device_train_batch_size": batching.per_device,
            "gradient_accumulation_steps": batching.accumulation_steps,
            # trl averages the means of batches, which is the mean of the rows only if each is alone.
            "per_device_eval_batch_size": 1,
            "seed": settings.seed,
            "save_strategy": "no",
            "logging_steps": 1,
            "logging_nan_inf_filter": False,
            "disable_tqdm": True,
            "log_level": "error",
            "log_level_replica": "error",
            "report_to": "none",
        }

    def _computing(self, tokens: int) -> dict[str, Any]:
        hf_model = self._hf_model
        return {
            "use_cpu": self.device == "cpu",
            "bf16": self.settings.dtype == "bfloat16",
            "fp16": self.settings.dtype == "float16",
            "gradient_checkpointing": tokens > self.memory.tokens
            and hf_model.supports_gradient_checkpointing,
            "dataloader_pin_memory": self.device == "cuda",
            "ddp_find_unused_parameters": hasattr(hf_model.config.get_text_config(), "output_router_logits"),
        }

    def _stored(self, rows: Sequence[Mapping[str, Any]], name: str) -> Any:
        """With rows on disk, trl caches the reference's log-probabilities for all processes and resumes."""
        folder = self.output.work / name
        if not folder.exists():
            draft = folder.with_suffix(".part")
            datasets.Dataset.from_list(list(rows)).save_to_disk(draft)
            draft.rename(folder)
        return datasets.load_from_disk(folder)

    def _report_counts(self) -> None:
        if dropped := self.counts["dropped"]:
            log.warning("Rows dropped because the prompt fills the length limit: %d.", dropped)
        if cut := self.counts["cut"]:
            log.warning("Rows whose answer is cut at the length limit: %d.", cut)
        if thinking := self.counts["thinking_mode"]:
            log.warning(
                "Turns with reasoning, learnt with the template's thinking turned on: %d. "
                "Evaluate the result with -M thinking=true.",
                thinking,
            )


@dataclass(frozen=True)
class MemoryBudget:
    tokens: int
    """A micro-batch with more tokens needs gradient checkpointing."""
    micro_batch_tokens: int
    """A micro-batch of this many tokens keeps the device busy. More would only take memory."""


def measure_memory(hf_model: Any, dtype: str, *, on_gpu: bool) -> MemoryBudget:
    shape = hf_model.config.get_text_config()
    token_bytes = (
        shape.num_hidden_layers * shape.hidden_size * _ACTIVATIONS_PER_LAYER * getattr(torch, dtype).itemsize
    )
    if not on_gpu:
        return MemoryBudget(_CPU_BYTES // token_bytes, _CPU_TOKENS)
    # All processes must split a step alike, so the smallest card decides.
    card = min(gather_object([torch.cuda.get_device_properties().total_memory]))
    held = sum(
        each.nbytes + each.numel() * _TRAINING_BYTES * each.requires_grad for each in hf_model.parameters()
    )
    tokens = (card - held) // _GPU_MARGIN // token_bytes
    return MemoryBudget(tokens, min(max(tokens, _GPU_MIN_TOKENS), _GPU_MAX_TOKENS))
