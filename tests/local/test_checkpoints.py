import json
import os
import shutil
import subprocess
import sys
import time
import weakref

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from harness.devices import choose_device, choose_dtype
from harness.errors import InputError
from harness.prompts import Prompt
from harness.requests import Logprobs
from harness_adapters.local.model import LocalModel

REQUEST = Logprobs("", Prompt.raw("Answer:"), (" A",))


def identity(folder, **options):
    return LocalModel(str(folder), **options).identity()


def test_identity_goes_by_contents_and_not_by_path_or_other_files(copy_of):
    first, second = copy_of(name="first"), copy_of(name="second")
    (second / "optimizer.pt").write_bytes(b"state")
    (second / "README.md").write_text("notes")
    assert identity(first) == identity(second, device="cpu", dtype="fp32")
    assert str(first) not in json.dumps(identity(first))


@pytest.mark.parametrize(
    "file",
    ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json", "chat_template.jinja"],
)
def test_a_changed_file_at_the_same_path_is_another_model(copy_of, file):
    folder = copy_of(chat=True)
    before = identity(folder)
    with (folder / file).open("ab") as opened:
        opened.write(b" ")
    assert identity(folder) != before


def test_large_weights_replaced_by_others_of_the_same_size_and_date_are_another_model(
    copy_of, tmp_path, monkeypatch
):
    """The hash of a large file is remembered, once the file has been left alone for a while."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("harness.files.time_ns", lambda: time.time_ns() + 10**11)
    file = copy_of() / "model.safetensors"
    file.write_bytes(b"a" * 5_000_000)
    before, stat = identity(file.parent), file.stat()
    time.sleep(0.05)  # A tick of the file system's clock.
    file.write_bytes(b"b" * 5_000_000)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert identity(file.parent) != before


@pytest.mark.parametrize("option", [{"dtype": "bfloat16"}, {"window": 64}, {"thinking": False}])
def test_an_option_that_changes_outputs_is_another_model(tiny_model, option):
    assert identity(tiny_model(), **option) != identity(tiny_model(), dtype="float32")


def test_a_cached_hub_model_is_known_without_torch_or_the_network(tiny_model, tmp_path, monkeypatch):
    cached = tmp_path / "models--someone--tiny"
    shutil.copytree(tiny_model(), cached / "snapshots" / ("a" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("a" * 40)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    script = """
import json, sys
sys.modules["torch"] = sys.modules["transformers"] = None
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
from harness_adapters.local.model import LocalModel
print(json.dumps(LocalModel("someone/tiny", device="cpu").identity()))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert json.loads(printed) == identity(tiny_model(), device="cpu")


def test_a_sharded_model_loads_and_every_shard_counts(tiny_model, copy_of, ask):
    folder = copy_of()
    (folder / "model.safetensors").unlink()
    AutoModelForCausalLM.from_pretrained(tiny_model()).save_pretrained(folder, max_shard_size="60KB")
    shards = sorted(folder.glob("model-*.safetensors"))
    assert ask(LocalModel(str(folder)), REQUEST) == ask(LocalModel(str(tiny_model())), REQUEST)
    assert {shard.name for shard in shards} < set(identity(folder)["weights"])
    shards[-1].unlink()
    with pytest.raises(InputError, match=shards[-1].name):
        LocalModel(str(folder))


def test_a_checkpoint_without_a_tokenizer_can_borrow_one(tiny_model, copy_of, ask):
    folder = copy_of()
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="-M tokenizer="):
        LocalModel(str(folder))
    borrowing = LocalModel(str(folder), tokenizer=str(tiny_model()))
    assert ask(borrowing, REQUEST) == ask(LocalModel(str(tiny_model())), REQUEST)


def test_a_wrong_path_is_named_with_the_nearest_model(copy_of, tmp_path):
    folder = copy_of(name="checkpoint")
    for wrong in (tmp_path / "chekpoint", tmp_path):
        with pytest.raises(InputError, match=f"Did you mean {folder}"):
            LocalModel(str(wrong))


def test_weights_that_would_be_random_are_refused(copy_of):
    file = copy_of() / "model.safetensors"
    weights = {name: each.clone() for name, each in load_file(file).items() if name != "lm_head.weight"}
    save_file(weights, file, {"format": "pt"})
    with pytest.raises(InputError, match=r"lm_head\.weight"):
        LocalModel(str(file.parent)).load()


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_file_cut_short_gives_one_line(copy_of, file):
    path = copy_of() / file
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"^[^\n]*can't be loaded[^\n]*$"):
        LocalModel(str(path.parent)).load()


@pytest.mark.parametrize("file", ["config.json", "model.safetensors.index.json"])
def test_settings_past_the_limits_are_refused_on_opening(copy_of, file):
    path = copy_of() / file
    (path.parent / "model.safetensors").rename(path.parent / "pytorch_model.bin")
    for depth in (200, 200_000):
        path.write_text('{"a":' * depth + "1" + "}" * depth)
        with pytest.raises(InputError, match="limit of 100 levels"):
            LocalModel(str(path.parent))
    os.truncate(path, 1 << 30)
    with pytest.raises(InputError, match="limit of 128 MiB"):
        LocalModel(str(path.parent))


def test_a_model_that_is_not_causal_is_refused(copy_of):
    folder = copy_of({"config.json": {"architectures": ["LlamaForSequenceClassification"]}})
    with pytest.raises(InputError, match="causal language model"):
        LocalModel(str(folder)).load()


def test_a_folders_own_code_is_not_run_unless_asked_for(copy_of, tmp_path):
    folder = copy_of({"config.json": {"model_type": "own", "auto_map": {"AutoConfig": "own.OwnConfig"}}})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="-M trust_remote_code=true"):
        LocalModel(str(folder)).load()
    assert not (tmp_path / "ran").exists()


def test_closing_frees_the_weights_and_loading_takes_them_again(tiny_model, ask):
    model = LocalModel(str(tiny_model()))
    [before] = ask(model, REQUEST)
    hf_model = weakref.ref(model.engine.release())
    model.close()
    assert hf_model() is None
    assert ask(model, REQUEST)[0].logprobs == pytest.approx(before.logprobs, abs=1e-4)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_takes_the_tree_and_stays_near_float32(tiny_model, ask, dtype):
    half = LocalModel(str(tiny_model()), dtype=dtype)
    [found], [expected] = ask(half, REQUEST), ask(LocalModel(str(tiny_model()), dtype="float32"), REQUEST)
    assert half.engine.shares_prefixes
    assert 0 < abs(found.logprobs[0] - expected.logprobs[0]) < 0.2


def test_a_cpu_computes_in_float32_and_an_unknown_choice_is_named():
    assert choose_dtype(None, "cpu") == "float32"
    with pytest.raises(InputError, match='Did you mean "bfloat16"'):
        choose_dtype("bflaot16")
    with pytest.raises(InputError, match='no device "cuda:99"'):
        choose_device("cuda:99")


@pytest.mark.parametrize("saved", ["float32", "float16", "bfloat16"])
def test_a_gpu_keeps_the_precision_that_weights_were_saved_in(tiny_model, tmp_path, monkeypatch, saved):
    monkeypatch.setattr("harness.devices._cuda_devices", lambda: 1)
    monkeypatch.setattr("harness.devices._cuda_has_bfloat16", lambda: True)
    folder = shutil.copytree(tiny_model(), tmp_path / "model")
    LocalModel(str(folder), device="cpu", dtype=saved).load_hf_model().save_pretrained(folder)
    assert LocalModel(str(folder)).dtype == saved
    assert LocalModel(str(folder), device="cpu").dtype == "float32"


def test_a_model_too_large_for_the_gpu_is_refused_with_advice(tiny_model, monkeypatch):
    import torch

    def too_large(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", too_large)
    with pytest.raises(InputError, match=r"does not fit .* Try --dtype bfloat16"):
        LocalModel(str(tiny_model()), dtype="float32").load()


def test_any_other_model_too_large_for_the_gpu_gets_one_line(tmp_path):
    import torch

    from harness_adapters.local import explain_load_errors

    with pytest.raises(InputError, match="out of memory"), explain_load_errors(tmp_path):
        raise torch.OutOfMemoryError("CUDA out of memory")
