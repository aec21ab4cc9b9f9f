"""The log-probabilities of target tokens on a CPU, where trl would compute logits at every position."""

from functools import wraps
from types import MethodType
from typing import Any

import torch
from trl.trainer.utils import FusedCausalLMOutput

from harness_plugins.training.fast.layers import linear
from harness_plugins.training.tokenization import IGNORE_INDEX

_VOCABULARY_CHUNK = 2048


def replace_head(hf_model: Any) -> bool:
    """Patch the model, unless it scales or caps the logits that its head gives."""
    tokens, head, usual = torch.tensor([[11, 12, 13, 14]]), hf_model.get_output_embeddings(), hf_model.forward
    trial = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens), "use_cache": False}
    states, logits = hf_model.base_model(**trial).last_hidden_state, hf_model(**trial).logits
    if type(head) is not torch.nn.Linear or not torch.equal(
        head(states.to(head.weight.dtype)).float(), logits.float()
    ):
        return False

    @wraps(type(hf_model).forward)
    def forward(_: Any, *arguments: Any, fused_lm_head: bool = False, **inputs: Any) -> Any:
        return _scored(hf_model, inputs) if fused_lm_head else usual(*arguments, **inputs)

    hf_model.forward = MethodType(forward, hf_model)
    return True


def _scored(hf_model: Any, inputs: dict[str, torch.Tensor]) -> Any:
    # A row's last token is only predicted.
    read = {"input_ids": inputs["input_ids"][:, :-1], "attention_mask": inputs["attention_mask"][:, 1:]}
    scored = inputs["labels"][:, 1:] != IGNORE_INDEX
    states = hf_model.base_model(**read, use_cache=False).last_hidden_state[scored]
    head, targets = hf_model.get_output_embeddings(), inputs["labels"][:, 1:][scored]
    if head.weight.requires_grad:
        logits = head(states).float()
        log_probs = -torch.nn.functional.cross_entropy(logits, targets, reduction="none")
        likeliest = logits.argmax(1) == targets
    else:
        log_probs, likeliest = _FrozenHead.apply(
            states.to(head.weight.dtype), head.weight, head.bias, targets
        )
    # trl only logs these two, and they would cost more passes over the vocabulary.
    unknown = torch.full(scored.shape, torch.nan)
    return FusedCausalLMOutput(
        log_probs=torch.zeros(scored.shape).masked_scatter(scored, log_probs),
        is_top1=scored.masked_scatter(scored, likeliest),
        label_mask=scored,
        entropy=unknown,
        mean_logits=unknown,
    )


class _FrozenHead(torch.autograd.Function):
    """A softmax summed over slices of the vocabulary.

    The gradient at a state is the target's weights less the mean weights under the softmax. That mean is
    summed on the way, so the logits are neither kept nor computed a second time.
    """

    @staticmethod
    def forward(
        ctx: Any, states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, targets: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        top = torch.full((len(states), 1), -torch.inf)
        total, picked, mean = torch.zeros_like(top), torch.zeros(len(states)), torch.zeros(states.shape)
        for start in range(0, len(weight), _VOCABULARY_CHUNK):
            chunk = slice(start, start + _VOCABULARY_CHUNK)
            logits = linear(states, weight[chunk], None if bias is None else bias[chunk]).float()
            here = (targets >= chunk.start) & (targets < chunk.stop)
            picked[here] = logits[here, targets[here] - start]
            higher = torch.maximum(top, logits.amax(1, keepdim=True))
            shrink, top = (top - higher).exp_(), higher
            # Far smaller odds would be denormal numbers, which a CPU multiplies many times more slowly.
            odds = logits.sub_(top).clamp_(min=-60).exp_()
            total.mul_(shrink).add_(odds.sum(1, keepdim=True))
            if ctx.needs_input_grad[0]:
                mean.mul_(shrink).add_(linear(odds.to(weight.dtype), weight[chunk].T))
        ctx.save_for_backward(weight[targets] - mean / total)
        return picked - (top + total.log())[:, 0], picked >= top[:, 0]

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor, _: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return gradient[:, None] * ctx.saved_tensors[0], None, None, None
