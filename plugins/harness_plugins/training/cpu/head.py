"""The log-probabilities of target tokens, without ever holding a whole row of logits."""

from typing import Any

import torch

from harness_plugins.training.cpu.layers import linear

_WORDS_AT_ONCE = 2048


def log_probabilities(
    head: Any, states: torch.Tensor, targets: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of each target after its hidden state, and whether it is the likeliest token there."""
    if head.weight.requires_grad:
        logits = head(states).float()
        return -torch.nn.functional.cross_entropy(logits, targets, reduction="none"), logits.argmax(
            1
        ) == targets
    found: tuple[torch.Tensor, torch.Tensor] = _Frozen.apply(
        states.to(head.weight.dtype), head.weight, head.bias, targets
    )
    return found


class _Frozen(torch.autograd.Function):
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
        for start in range(0, len(weight), _WORDS_AT_ONCE):
            words = slice(start, start + _WORDS_AT_ONCE)
            logits = linear(states, weight[words], None if bias is None else bias[words]).float()
            here = (targets >= words.start) & (targets < words.stop)
            picked[here] = logits[here, targets[here] - start]
            higher = torch.maximum(top, logits.amax(1, keepdim=True))
            shrink, top = (top - higher).exp_(), higher
            # Far smaller odds would be denormal numbers, which a CPU multiplies many times more slowly.
            odds = logits.sub_(top).clamp_(min=-60).exp_()
            total.mul_(shrink).add_(odds.sum(1, keepdim=True))
            if ctx.needs_input_grad[0]:
                mean.mul_(shrink).add_(linear(odds.to(weight.dtype), weight[words].T))
        ctx.save_for_backward(weight[targets] - mean / total)
        return picked - (top + total.log())[:, 0], picked >= top[:, 0]

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor, _: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return gradient[:, None] * ctx.saved_tensors[0], None, None, None
