import math
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from harness_adapters.engine import fbgemm
from harness_adapters.engine.upcast import UpcastWeight

pytestmark = pytest.mark.skipif(not (sys.platform == "linux" and fbgemm.is_available()), reason="x86 Linux")


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def layer_of(weight, file=None):
    if file:
        save_file({"weight": weight}, file)
        weight = load_file(file)["weight"]
    layer = torch.nn.Linear(*reversed(weight.shape))
    layer.weight = torch.nn.Parameter(UpcastWeight(weight))
    return layer


@pytest.mark.parametrize(
    ("dtype", "size"), [(torch.float16, 0.02), (torch.bfloat16, 0.02), (torch.bfloat16, 1e6)], ids=str
)
def test_packed_weights_are_exact_and_the_mapped_ones_stay_readable(tmp_path, monkeypatch, dtype, size):
    monkeypatch.setattr(fbgemm, "_CHUNK_WEIGHTS", 4000)
    # Unscaled, float16 would round the last columns of a bfloat16 weight, or overflow.
    weight = (random(300, 40) * size * torch.logspace(0, -5, 40)).to(dtype)
    layer = layer_of(weight, tmp_path / "weights")
    [undo] = fbgemm.pack_mapped_layers(layer)
    with torch.inference_mode():
        assert torch.equal(layer(torch.eye(40)[None]), weight.float().T[None] + layer.bias)
        assert layer(torch.empty(0, 40)).shape == (0, 300)
    undo()
    assert torch.equal(layer.weight.stored, weight)


def test_weights_that_no_file_holds_are_left_alone():
    weight = random(300, 40).half()
    assert fbgemm.pack_mapped_layers(layer_of(weight.clone())) == []


def test_a_model_that_nearly_fills_memory_stays_mapped(tmp_path, monkeypatch):
    weight = random(300, 40).half()
    monkeypatch.setattr(fbgemm, "_physical_memory", lambda: weight.nbytes * 3 // 2)
    assert fbgemm.pack_mapped_layers(layer_of(weight, tmp_path / "weights")) == []


@pytest.mark.parametrize("damage", [math.inf, math.nan], ids=str)
def test_a_weight_that_is_not_finite_is_not_hidden(tmp_path, damage):
    weight = random(300, 40).half()
    weight[3, 3] = damage
    layer = layer_of(weight, tmp_path / "weights")
    fbgemm.pack_mapped_layers(layer)
    with torch.inference_mode():
        assert not layer(random(1, 40)).isfinite().all()
