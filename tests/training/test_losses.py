"""Each loss against its formula, computed on a plain transformers model one row at a time."""

import math
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import harness
from harness_plugins.training.fast import unpadding
from harness_plugins.training.session import measure_memory

# On a GPU the default is bfloat16, whose rounding is far above these tolerances.
EXACT = {"dtype": "float32"}


def log_probability(network, prompt, answer):
    logits = network(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)[range(len(answer)), answer].sum()


def move(model):
    """A fresh LoRA changes nothing, which would hide most of a formula."""
    generator = torch.Generator().manual_seed(1)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            weight.data = torch.randn(weight.shape, generator=generator).to(weight.device) * 0.05


def plain_copy(model, folder):
    """peft and transformers alone, with the same weights."""
    from peft import get_peft_model

    # Older releases of transformers drop a cap on attention scores unless attention is eager.
    copy = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
    if hasattr(model, "peft_config"):
        copy = get_peft_model(copy, model.peft_config["default"])
    copy.load_state_dict(model.state_dict())
    return copy.eval()


def loss_of(trainer, rows):
    return trainer.compute_loss(trainer.model, trainer._prepare_inputs(trainer.data_collator(rows)))


def assert_same_gradients(model, expected):
    pairs = [
        (a, b) for a, b in zip(model.parameters(), expected.parameters(), strict=True) if b.requires_grad
    ]
    assert any(b.grad.abs().max() > 1e-3 for _, b in pairs)
    for found, wanted in pairs:
        torch.testing.assert_close(found.grad.cpu(), wanted.grad, atol=2e-5, rtol=2e-3)


@pytest.mark.parametrize("attention", ["_attention_per_row", "_padded_attention"])
@pytest.mark.parametrize(
    ("family", "options", "unpadded"),
    [
        ("llama", {}, True),
        ("llama", {"full": True}, True),
        ("qwen", {"lora_targets": "q_proj,v_proj"}, True),
        ("phi", {}, True),
        ("gpt2", {}, True),
        ("gpt2", {"full": True}, True),
        ("mistral", {}, False),
        ("gemma", {}, False),
        ("bloom", {}, False),
        ("mamba", {"full": True}, False),
    ],
)
def test_an_sft_step_has_the_loss_and_gradients_of_plain_passes(
    built, data, tiny_model, family, options, unpadded, attention, monkeypatch
):
    monkeypatch.setattr("harness_plugins.training.fast.head._VOCABULARY_CHUNK", 150)
    # A CPU takes one way and a GPU the other. Both are checked on whichever is here.
    chosen = getattr(unpadding, attention)
    for name in ("_attention_per_row", "_padded_attention"):
        monkeypatch.setattr(unpadding, name, chosen)
    no_dropout = {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0} if family == "gpt2" else {}
    folder = tiny_model(family, **no_dropout)
    trainer = built("sft", folder, data["sft"], batch_size=4, **EXACT, **options)
    move(trainer.model)
    for name, weight in trainer.model.named_parameters():
        if "norm" in name:
            weight.data += torch.linspace(-0.5, 0.5, len(weight), device=weight.device)
    plain = plain_copy(trainer.model, folder)
    rows = [trainer.train_dataset[i] for i in range(4)]
    answers = [[label for label in row["labels"] if label != -100] for row in rows]
    count = sum(map(len, answers))
    expected = -sum(
        log_probability(plain, row["input_ids"][: -len(answer)], answer)
        for row, answer in zip(rows, answers, strict=True)
    )
    (expected / count).backward()

    trainer.micro_batch_tokens = sum(len(row["input_ids"]) for row in rows) * 2 // 3
    batches = iter([trainer._prepare_inputs(trainer.data_collator(rows))])
    [batch], counted = trainer.get_batch_samples(batches, 1, trainer.args.device)
    loss = trainer.training_step(trainer.model, batch, counted)

    assert loss.item() == pytest.approx(expected.item() / count, rel=1e-5)
    assert_same_gradients(trainer.model, plain)
    assert (trainer.model.config._attn_implementation == "harness_padding_free") == unpadded


def test_the_kto_loss_is_the_posters_formula(built, data, tiny_model):
    beta, mu, weights = 0.3, 0.2, {True: 1.5, False: 0.7}
    options = {"beta": beta, "mu": mu, "desirable_weight": 1.5, "undesirable_weight": 0.7}
    trainer = built("kto", tiny_model(), data["kto"], batch_size=4, **EXACT, **options)
    move(trainer.model)
    reference, policy = (
        AutoModelForCausalLM.from_pretrained(tiny_model()),
        plain_copy(trainer.model, tiny_model()),
    )

    def ratio(prompt, answer):
        return log_probability(policy, prompt, answer) - log_probability(reference, prompt, answer).detach()

    points = []
    for start in range(0, 12, 4):
        rows = [trainer.train_dataset[i] for i in range(start, start + 4)]
        prompts, answers = [row["prompt_ids"] for row in rows], [row["completion_ids"] for row in rows]
        # As in the KTO paper, the divergence is estimated from prompts with their neighbours' answers.
        points.append(max(0.0, sum(ratio(prompts[i], answers[i - 1]).item() for i in range(4)) / 4))
        kto = sum(
            weights[row["label"]]
            * (1 - torch.sigmoid(beta * (1 if row["label"] else -1) * (ratio(prompt, answer) - points[-1])))
            for row, prompt, answer in zip(rows, prompts, answers, strict=True)
        )
        good = [
            -log_probability(policy, row["prompt_ids"], row["completion_ids"]) for row in rows if row["label"]
        ]
        expected = kto / 4 + mu * sum(good) / max(len(good), 1)
        loss = loss_of(trainer, rows)
        assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
        (loss.cpu() + expected).backward()
    assert max(points) > 0.01
    assert_same_gradients(trainer.model, policy)


@pytest.mark.parametrize("count", [5, 9])
def test_no_row_estimates_the_kto_reference_point_from_its_own_answer(built, table, tiny_model, count):
    rows = [{"prompt": f"q{n}", "completion": f"a{n}", "label": bool(n % 2)} for n in range(count)]
    encoded = built("kto", tiny_model(), table(rows), batch_size=4).train_dataset
    answers = [row["completion_ids"] for row in encoded]
    assert all(row["completion_ids"] != row["KL_completion_ids"] in answers for row in encoded)


def test_with_mu_0_the_kto_losses_are_trls(data, tiny_model, tmp_path, monkeypatch):
    from datasets import Dataset
    from peft import LoraConfig
    from trl import KTOConfig, KTOTrainer

    # Each has its own way to shuffle. Without it, ours has the good rows first.
    monkeypatch.setattr("random.Random.shuffle", lambda *_: None)
    monkeypatch.setattr(Dataset, "shuffle", lambda self, **_: self)
    options = {"batch_size": 4, "epochs": 2, "learning_rate": 0.003, "schedule": "linear", "mu": 0}
    ours = harness.train("kto", tiny_model(), data["kto"], tmp_path / "ours", **EXACT, **options)
    rows = [
        {
            "prompt": f"Question: {row.text('prompt')}\nAnswer:",
            "completion": " " + row.text("completion"),
            "label": row.flag("label"),
        }
        for row in harness.Table(data["kto"]).rows("prompt", "completion", "label")
    ]
    theirs = KTOTrainer(
        AutoModelForCausalLM.from_pretrained(tiny_model()),
        args=KTOConfig(
            tmp_path / "trl",
            per_device_train_batch_size=4,
            num_train_epochs=2,
            learning_rate=0.003,
            seed=0,
            bf16=False,
            dataloader_pin_memory=False,
            logging_steps=1,
            save_strategy="no",
        ),
        train_dataset=Dataset.from_list(sorted(rows, key=lambda row: not row["label"])),
        processing_class=AutoTokenizer.from_pretrained(tiny_model()),
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"),
    )
    theirs.train()
    expected = [entry["loss"] for entry in theirs.state.log_history if "loss" in entry]
    assert expected[-1] < 0.45
    assert ours.lineage.losses == pytest.approx(expected, abs=1e-4)


def test_the_dpo_loss_is_the_papers_formula(built, data, tiny_model):
    trainer = built("dpo", tiny_model(), data["dpo"], batch_size=2, beta=0.3, **EXACT)
    move(trainer.model)
    reference, policy = (
        AutoModelForCausalLM.from_pretrained(tiny_model()),
        plain_copy(trainer.model, tiny_model()),
    )
    rows = [trainer.train_dataset[i] for i in range(2)]

    def ratio(row, side):
        tokens = row["prompt_ids"], row[f"{side}_ids"]
        return log_probability(policy, *tokens) - log_probability(reference, *tokens)

    margins = [(ratio(row, "chosen") - ratio(row, "rejected")).item() for row in rows]
    expected = sum(math.log1p(math.exp(-0.3 * margin)) for margin in margins) / 2
    assert loss_of(trainer, rows).item() == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(("method", "full"), [("sft", False), ("sft", True), ("dpo", False)])
def test_bfloat16_follows_float32(data, tiny_model, tmp_path, method, full):
    options = {"steps": 3, "batch_size": 4, "full": full, "checkpoints": 1}
    low, high = (
        harness.train(
            method, tiny_model(), data[method], tmp_path / dtype, dtype=dtype, **options
        ).lineage.losses
        for dtype in ("bfloat16", "float32")
    )
    assert low != high
    assert low == pytest.approx(high, abs=0.05)


def test_recomputing_activations_changes_no_loss(data, tiny_model, tmp_path, built, monkeypatch):
    options = {"steps": 3, "batch_size": 4, "learning_rate": 0.01, "checkpoints": 1, **EXACT}
    kept = harness.train("sft", tiny_model(), data["sft"], tmp_path / "kept", **options)
    assert not built("sft", tiny_model(), data["sft"]).args.gradient_checkpointing
    monkeypatch.setattr("harness_plugins.training.session._ACTIVATIONS_PER_LAYER", 10**9)
    assert built("sft", tiny_model(), data["sft"]).args.gradient_checkpointing
    again = harness.train("sft", tiny_model(), data["sft"], tmp_path / "again", **options)
    assert again.lineage.losses == pytest.approx(kept.lineage.losses, rel=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="float16 is trained only on a GPU")
def test_float16_follows_float32(data, tiny_model, tmp_path):
    low, high = (
        harness.train("sft", tiny_model(), data["sft"], tmp_path / dtype, dtype=dtype, steps=8).lineage.losses
        for dtype in ("float16", "float32")
    )
    assert low[0] == pytest.approx(high[0], abs=0.05)
    assert all(map(math.isfinite, low))


@pytest.mark.parametrize(("gigabytes", "recomputed"), [(80, False), (24, True)])
def test_a_7b_lora_recomputes_activations_only_on_a_small_card(monkeypatch, gigabytes, recomputed):
    from transformers import MistralConfig

    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(MistralConfig(), dtype="bfloat16").requires_grad_(False)
    monkeypatch.setattr(
        "torch.cuda.get_device_properties", lambda: SimpleNamespace(total_memory=gigabytes << 30)
    )
    memory = measure_memory(network, "bfloat16", on_gpu=True)
    assert memory.micro_batch_tokens >= 2048
    assert (memory.micro_batch_tokens > memory.tokens) == recomputed
