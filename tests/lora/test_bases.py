"""An adapter finds the weights that it was trained on, or says why it can't."""

import json
import shutil
from pathlib import Path

import pytest

from harness import InputError, open_model
from harness.files import digest
from harness.store.lineage import Lineage, Parent, write_lineage


def record(folder, parent, step=5):
    """Write the lineage that `harness train` would."""
    weights = {file.name: digest(file) for file in parent.glob("*.safetensors")}
    trained_from = Parent(str(parent), weights, relative=f"../{parent.name}")
    write_lineage(folder, Lineage("sft", trained_from, (), {}, 0, "f", series=folder.name, step=step))


@pytest.fixture
def base(tiny_model, tmp_path):
    return shutil.copytree(tiny_model(), tmp_path / "base")


@pytest.fixture
def chain(lora, base):
    """An adapter that was trained on top of another, merged."""
    first = lora("first", base)
    second = lora("second", first.folder, on=first.hf_model.merge_and_unload(), seed=1)
    record(first.folder, base)
    record(second.folder, first.folder)
    return second


def test_a_base_that_is_an_adapter_chains(chain, logprobs):
    assert logprobs(open_model(chain.folder)) == pytest.approx(chain.expected, abs=2e-3)


def test_a_chain_that_moved_as_a_whole_finds_itself(chain, logprobs, tmp_path):
    (tmp_path / "moved").mkdir()
    for name in ("base", "first", "second"):
        shutil.move(tmp_path / name, tmp_path / "moved")
    assert logprobs(open_model(tmp_path / "moved/second")) == pytest.approx(chain.expected, abs=2e-3)


def test_naming_the_moved_root_of_a_chain_drops_no_link(chain, base, logprobs, tmp_path):
    moved = base.rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="-M base=SPEC"):
        open_model(chain.folder)
    assert logprobs(open_model(chain.folder, base=moved)) == pytest.approx(chain.expected, abs=2e-3)


def test_a_base_whose_weights_have_changed_since_training_is_refused(lora, base, tiny_model):
    saved = lora(base=base)
    record(saved.folder, base)
    shutil.copy(tiny_model(seed=1) / "model.safetensors", base)
    with pytest.raises(InputError, match="other weights now"):
        open_model(saved.folder)


@pytest.mark.parametrize("prefix", ["", "hf:"])
def test_the_base_option_overrides_the_config(lora, logprobs, reconfigure, tiny_model, prefix):
    saved = lora(base=tiny_model(seed=1))
    reconfigure(saved.folder, base_model_name_or_path=str(tiny_model()))
    model = open_model(saved.folder, base=f"{prefix}{tiny_model(seed=1)}")
    assert logprobs(model) == pytest.approx(saved.expected, abs=2e-3)


def test_a_relative_base_is_found_from_where_training_ran(lora, base, reconfigure):
    saved = lora("outputs/run", base)
    reconfigure(saved.folder, base_model_name_or_path="./base")
    assert open_model(saved.folder).profile().base == str(base)


def test_an_adapter_on_the_hub_is_read_from_the_cache(lora, logprobs, tmp_path, monkeypatch):
    saved, commit = lora(), "0123456789" * 4
    repository = tmp_path / "hub/models--someone--adapter"
    shutil.copytree(saved.folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert logprobs(open_model("someone/adapter")) == pytest.approx(saved.expected, abs=2e-3)


def test_identity_follows_contents_and_not_paths(lora, base, reconfigure, tiny_model, tmp_path):
    saved = lora(base=base)
    identities = [open_model(base).identity(), open_model(saved.folder).identity()]
    twin = shutil.copytree(saved.folder, tmp_path / "twin")
    reconfigure(twin, base_model_name_or_path=str(tiny_model()))
    assert open_model(twin).identity() == identities[1]

    reconfigure(saved.folder, lora_alpha=1)
    identities.append(open_model(saved.folder).identity())
    shutil.copy(lora("other", base, seed=1).folder / "adapter_model.safetensors", saved.folder)
    identities.append(open_model(saved.folder).identity())
    shutil.copy(tiny_model(seed=1) / "model.safetensors", base)
    identities.append(open_model(saved.folder).identity())
    assert len({json.dumps(each) for each in identities}) == 5


def test_profiles_name_base_series_and_step_for_adapters_and_whole_weights(lora, base, tiny_model, tmp_path):
    for folder in (lora("tuned", base).folder, shutil.copytree(tiny_model(seed=1), tmp_path / "whole")):
        record(folder, base, step=7)
        profile = open_model(folder).profile()
        assert (profile.base, profile.series, profile.step) == (str(base), folder.name, 7)
    profile = open_model(lora("foreign/checkpoint-30", base).folder).profile()
    assert (profile.base, profile.series, profile.step) == (str(base), "foreign", 30)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base_model_name_or_path": None}, "does not name its base"),
        ({"base_model_name_or_path": "/mnt/cluster/llama"}, "-M base=SPEC.*/mnt/cluster/llama"),
        ({"base_model_name_or_path": "adapter"}, "its own base"),
        ({"task_type": "SEQ_CLS"}, "trained for SEQ_CLS"),
        ({"peft_type": "PREFIX_TUNING", "num_virtual_tokens": 8}, "can't be merged"),
    ],
)
def test_an_adapter_that_can_never_run_is_refused_on_opening(lora, reconfigure, changes, message):
    saved = lora()
    reconfigure(saved.folder, **changes)
    with pytest.raises(InputError, match=message):
        open_model(saved.folder)


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("adapter_config.json", b'{"peft_type": "LO', "that it is whole"),
        ("adapter_config.json", b"[]", "no JSON object"),
        ("adapter_config.json", b"{}", "no peft_type"),
        ("adapter_model.safetensors", None, "lacks its weights"),
        ("adapter_model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "that it is whole"),
        ("model.safetensors", b"", "both whole weights and a LoRA adapter"),
    ],
)
def test_a_damaged_folder_ends_in_one_line_and_leaves_no_run(lora, evaluate, file, contents, message):
    path = lora().folder / file
    path.unlink() if contents is None else path.write_bytes(contents)
    done = evaluate("--model", "adapter")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err
    assert not list(Path("runs").glob("*/manifest.json"))
