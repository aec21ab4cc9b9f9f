"""An adapter gives the scores of the unmerged peft model that was saved."""

import pytest
import torch

from harness import InputError, open_model

ATTENTION = ["q_proj", "v_proj"]
KINDS = {
    "plain": {},
    "rank 64": {"r": 64, "lora_alpha": 16},
    "dropout": {"lora_dropout": 0.5},
    "DoRA": {"use_dora": True},
    "rsLoRA": {"use_rslora": True},
    "ranks by layer": {"rank_pattern": {"q_proj": 2}, "alpha_pattern": {"v_proj": 64}},
    "one layer": {"target_modules": ATTENTION, "layers_to_transform": [1]},
    "PiSSA": {"target_modules": ATTENTION, "init_lora_weights": "pissa"},
    "saved norm": {"modules_to_save": ["norm"]},
    "saved head": {"modules_to_save": ["lm_head"]},
    "saved embeddings": {"modules_to_save": ["embed_tokens"]},
    "saved and tied": {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
    "on the head": {"target_modules": ["lm_head"]},
    "on the embeddings": {"target_modules": ["embed_tokens"]},
    "on both, tied": {"target_modules": ["embed_tokens", "lm_head"], "ensure_weight_tying": True},
    "trained tokens": {"trainable_token_indices": list(range(250, 400))},
    "pickled": {"saving": {"safe_serialization": False}},
}
ADDED = "The capital<|new|> of France<|newer|>"


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_lora_scores_as_it_did_in_training(lora, logprobs, tiny_model, kind, tied):
    saved = lora(base=tiny_model(tie_word_embeddings=tied), **KINDS[kind])
    assert logprobs(open_model(saved.folder)) == pytest.approx(saved.expected, abs=2e-3)


def weights_of(folder, dtype):
    hf_model = open_model(folder, dtype=dtype).load_hf_model()
    assert {str(each.dtype) for each in hf_model.parameters()} == {f"torch.{dtype}"}
    return torch.cat([each.flatten().cpu().double() for each in hf_model.state_dict().values()])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_lora_merges_in_half_precision_too(lora, tiny_model, kind, dtype):
    folder = lora(base=tiny_model(tie_word_embeddings=True), **KINDS[kind]).folder
    torch.testing.assert_close(weights_of(folder, dtype), weights_of(folder, "float32"), atol=0.02, rtol=0.02)


@pytest.mark.parametrize(("dtype", "alpha"), [("bfloat16", 0.01), ("float16", 0.001)])
def test_a_slight_adapter_keeps_its_whole_effect_in_half_precision(lora, tiny_model, dtype, alpha):
    base = tiny_model(hidden_size=128, intermediate_size=256)
    saved = lora(base=base, lora_alpha=alpha)
    meant = torch.cat([each.flatten() for each in saved.hf_model.merge_and_unload().state_dict().values()])
    meant = meant - weights_of(base, "float32")
    merged = weights_of(saved.folder, dtype)
    assert (merged - weights_of(base, dtype)) @ meant / (meant @ meant) == pytest.approx(1, abs=0.05)
    assert merged.equal(weights_of(saved.folder, dtype))


@pytest.mark.parametrize(
    ("family", "config"),
    [
        ("gpt2", {}),
        ("gpt2", {"bias": "all"}),
        ("phi", {"lora_bias": True}),
        ("gemma", {"target_modules": ["embed_tokens", "q_proj"]}),
        ("bloom", {}),
    ],
)
def test_other_architectures_take_adapters(lora, logprobs, tiny_model, family, config):
    def as_we_load(hf_model, _):
        hf_model.config._attn_implementation = "eager"

    saved = lora(base=tiny_model(family), prepare=as_we_load, **config)
    assert logprobs(open_model(saved.folder)) == pytest.approx(saved.expected, abs=2e-3)


def test_another_peft_method_that_merges_works_too(lora, logprobs):
    from peft import IA3Config

    saved = lora(kind=IA3Config, target_modules=["k_proj", "down_proj"], feedforward_modules=["down_proj"])
    assert logprobs(open_model(saved.folder)) == pytest.approx(saved.expected, abs=2e-3)


def add_tokens(hf_model, tokenizer):
    tokenizer.add_tokens(["<|new|>", "<|newer|>"])
    hf_model.resize_token_embeddings(len(tokenizer), mean_resizing=False)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "config",
    [
        {},
        {"modules_to_save": ["embed_tokens", "lm_head"]},
        {"modules_to_save": ["embed_tokens"]},
        {"target_modules": ["embed_tokens", "lm_head", "q_proj"]},
        {"trainable_token_indices": [400, 401]},
    ],
    ids=str,
)
def test_added_tokens_come_with_their_tokenizer_and_embeddings(
    lora, logprobs, plain_logprobs, tiny_model, config, tied
):
    saved = lora(base=tiny_model(tie_word_embeddings=tied), prepare=add_tokens, **config)
    expected = plain_logprobs(saved.hf_model, saved.tokenizer, [ADDED])
    assert logprobs(open_model(saved.folder), [ADDED]) == pytest.approx(expected, abs=2e-3)


def test_trained_tokens_need_no_saved_embeddings_when_they_are_all_that_is_new(
    lora, logprobs, plain_logprobs, tiny_model
):
    saved = lora(
        base=tiny_model(tie_word_embeddings=True),
        prepare=add_tokens,
        trainable_token_indices=[400, 401],
        saving={"save_embedding_layers": False},
    )
    expected = plain_logprobs(saved.hf_model, saved.tokenizer, [ADDED])
    assert logprobs(open_model(saved.folder), [ADDED]) == pytest.approx(expected, abs=2e-3)


def test_new_embeddings_that_were_not_saved_are_never_made_up(lora):
    saved = lora(prepare=add_tokens, target_modules=["lm_head"], saving={"save_embedding_layers": False})
    with pytest.raises(InputError, match="without their embeddings"):
        open_model(saved.folder).load()


def test_a_padded_vocabulary_is_not_cut_to_the_tokenizer(lora, logprobs, tiny_model):
    saved = lora(
        base=tiny_model(vocab_size=448), prepare=lambda _, tokenizer: tokenizer.add_tokens("<|new|>")
    )
    model = open_model(saved.folder)
    assert model.load_hf_model().get_input_embeddings().num_embeddings == 448
    assert logprobs(model) == pytest.approx(saved.expected, abs=2e-3)


def test_a_padded_vocabulary_that_was_cut_in_training_scores_as_it_did_there(lora, logprobs, tiny_model):
    saved = lora(base=tiny_model(vocab_size=448), prepare=add_tokens)
    assert logprobs(open_model(saved.folder)) == pytest.approx(saved.expected, abs=2e-3)


@pytest.mark.parametrize(
    "other",
    [{"family": "gpt2"}, {"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"hidden_size": 64}],
    ids=str,
)
def test_an_adapter_that_does_not_match_its_base_layer_for_layer_is_refused(lora, tiny_model, other):
    model = open_model(lora(target_modules=ATTENTION).folder, base=str(tiny_model(**other)))
    with pytest.raises(InputError, match=r"can't be applied to .* -M base=SPEC"):
        model.load()


def test_weights_saved_under_other_names_are_refused_and_not_scored_as_the_base(lora):
    from safetensors.torch import load_file, save_file

    file = lora().folder / "adapter_model.safetensors"
    save_file({f"_orig_mod.{name}": value.clone() for name, value in load_file(file).items()}, file)
    with pytest.raises(InputError, match="can't be applied"):
        open_model(file.parent).load()
