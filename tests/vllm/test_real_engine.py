"""vLLM itself, beside the local engine and beside peft."""

import contextlib
import gc
import ipaddress
import json
import os
import shutil
import sys
from dataclasses import replace

import psutil
import pytest

from harness import Decoding, Failure, Generate, InputError, Logprobs, Prompt, open_model
from harness.testing import check_adapter

SMALL = {"kv_cache_memory_bytes": 1 << 26}
QUESTIONS = ["Who won the battle of Hastings?", "北京是", "What is the capital of France?", "A"]


@pytest.fixture(scope="module")
def base(tiny_model, tmp_path_factory):
    """Its heads are as small as vLLM allows. Its own sampling defaults must have no say."""
    built = tiny_model(chat=True, head_dim=32, max_position_embeddings=128)
    folder = shutil.copytree(built, tmp_path_factory.mktemp("vllm") / "base")
    defaults = {"do_sample": True, "top_k": 1, "repetition_penalty": 5.0, "eos_token_id": [1, 300]}
    (folder / "generation_config.json").write_text(json.dumps(defaults))
    return folder


@pytest.fixture(scope="class")
def model(base):
    opened = open_model(f"vllm:{base}", **SMALL)
    yield opened
    opened.close()


def answers(model, requests):
    return [result for _, result in sorted(model.answer(requests), key=lambda pair: pair[0])]


def listening(process):
    family = [process, *process.children(recursive=True)]
    sockets = [each for one in family for each in one.net_connections("inet")]
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


class TestBesideTheLocalEngine:
    @pytest.mark.parametrize("stop", [(), ("e", "the"), ("<|user|>",)])
    def test_answers_have_the_same_prompts_texts_counts_and_stops(self, model, base, stop):
        decoding = Decoding(max_tokens=40, stop=stop)
        requests = [
            Generate("1", Prompt(question, chat=chat), decoding)
            for question in QUESTIONS
            for chat in (True, False)
        ]
        assert answers(model, requests) == answers(open_model(base), requests)

    def test_scores_agree_for_letters_phrases_and_texts_that_fill_the_window(self, model, base):
        local = open_model(base)
        start = Prompt(answer_start="The capital of", chat=False)
        (written,) = answers(local, [Generate("1", start, Decoding(max_tokens=1))])
        requests = [
            *(Logprobs("1", Prompt(each), tuple("ABCDEFGHIJKLMNOPQRSTUVWXYZ")) for each in QUESTIONS),
            Logprobs("2", start, (written.text, " France", " France is Paris", " France is Rome")),
            Logprobs("3", Prompt(), ("A", " ".join(QUESTIONS * 12)), rolling=True),
        ]
        expected = answers(local, requests)
        assert expected[-1].lengths[-1] > 2 * 128
        for ours, theirs in zip(expected, answers(model, requests), strict=True):
            assert theirs.logprobs == pytest.approx(ours.logprobs, abs=1e-3, rel=1e-5)
            assert replace(theirs, logprobs=()) == replace(ours, logprobs=())

    def test_samples_differ_from_each_other_and_repeat_with_their_seed(self, model):
        requests = [
            Generate("1", Prompt("Who?"), Decoding(max_tokens=12, temperature=1.0, sample=n))
            for n in range(4)
        ]
        texts = [each.text for each in answers(model, requests)]
        assert len(set(texts)) == 4
        assert [each.text for each in answers(model, requests[::-1])] == texts[::-1]

    def test_results_come_as_they_finish_and_an_abandoned_batch_leaves_nothing(self, model):
        requests = [Generate("1", Prompt(QUESTIONS[0]), Decoding(max_tokens=size)) for size in (60, 1)]
        results = model.answer(requests)
        assert next(results)[0] == 1
        results.close()
        assert [each.tokens_out for each in answers(model, requests[1:])] == [1]

    def test_a_prompt_past_the_window_fails_alone(self, model):
        requests = [Generate("1", Prompt(text), Decoding(max_tokens=2)) for text in ("北京" * 300, "Who?")]
        assert [isinstance(each, Failure) for each in answers(model, requests)] == [True, False]

    def test_it_listens_on_loopback_only(self, model):
        model.load()
        assert all(ipaddress.ip_address(each).is_loopback for each in listening(psutil.Process()))


def test_it_keeps_the_contract(tiny_model):
    check_adapter(f"vllm:{tiny_model(head_dim=32)}", **SMALL)


def test_plain_adapters_and_their_base_share_one_engine_and_score_as_peft(base, lora, logprobs, monkeypatch):
    from harness_adapters.vllm import engine

    gc.collect()
    start, starts = engine.start, []
    monkeypatch.setattr(engine, "start", lambda *given, **named: starts.append(1) or start(*given, **named))
    small, large = lora("a", base, r=4), lora("b", base, seed=1, r=64, use_rslora=True)
    expected = [logprobs(open_model(base)), small.expected, large.expected]
    models = [
        open_model(f"vllm:{each}", merge=False, **SMALL) for each in (base, small.folder, large.folder, base)
    ]
    for model, scores in zip(models, [*expected, expected[0]], strict=True):
        assert logprobs(model) == pytest.approx(scores, abs=2e-3)
    assert len(starts) == 1


def test_an_adapter_that_vllm_does_not_know_is_merged_first(tiny_model, lora, logprobs):
    def add_token(hf_model, tokenizer):
        tokenizer.add_tokens("Paris.")
        hf_model.resize_token_embeddings(len(tokenizer), mean_resizing=False)

    tied = tiny_model(head_dim=32, tie_word_embeddings=True)
    saved = lora(base=tied, prepare=add_token, use_dora=True, modules_to_save=["lm_head"])
    assert logprobs(open_model(f"vllm:{saved.folder}", **SMALL)) == pytest.approx(saved.expected, abs=2e-3)


def test_a_multimodal_wrapper_starts_without_its_processor(tiny_model, tmp_path, logprobs):
    pytest.importorskip("torchvision", reason="vLLM imports it for every multimodal model")
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 1}
    text = sizes | {"vocab_size": 400, "num_key_value_heads": 2, "head_dim": 32, "initializer_range": 0.2}
    config = AutoConfig.for_model("gemma3", text_config=text, vision_config=sizes)
    AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_model()).save_pretrained(tmp_path)
    found = logprobs(open_model(f"vllm:{tmp_path}", window=128, **SMALL))
    assert found == pytest.approx(logprobs(open_model(tmp_path)), abs=2e-3)


def test_two_open_models_take_turns(base, tiny_model, logprobs):
    other = tiny_model(head_dim=32, seed=1)
    first, second = (open_model(f"vllm:{each}", **SMALL) for each in (base, other))
    first.load()
    second.load()
    assert logprobs(first) == pytest.approx(logprobs(open_model(base)), abs=2e-3)


def test_an_adapter_with_layers_that_the_base_lacks_is_refused(base, lora, tiny_model):
    saved = lora(base=tiny_model(head_dim=32, num_hidden_layers=3))
    with pytest.raises(InputError, match="no layer takes"):
        open_model(f"vllm:{saved.folder}", base=base, merge=False).load()


def test_broken_weights_fail_and_get_no_score(base, tmp_path):
    from safetensors.torch import load_file, save_file

    broken = shutil.copytree(base, tmp_path / "broken")
    weights = load_file(base / "model.safetensors")
    save_file(
        weights | {"model.norm.weight": weights["model.norm.weight"] * float("nan")},
        broken / "model.safetensors",
    )
    requests = [
        Generate("1", Prompt("Who?"), Decoding(max_tokens=3)),
        Logprobs("1", Prompt("Who?"), ("A", "B")),
    ]
    assert all(isinstance(each, Failure) for each in answers(open_model(f"vllm:{broken}", **SMALL), requests))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tensor_paralel_size": 2}, 'Did you mean "tensor_parallel_size"'),
        ({"generation_config": "auto"}, "The harness decides"),
        ({"device": "cuda:1"}, "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_bad_option_is_refused_on_opening(base, options, message):
    with pytest.raises(InputError, match=message):
        open_model(f"vllm:{base}", **options)


def test_only_options_that_change_outputs_are_part_of_the_identity(base):
    plain = open_model(f"vllm:{base}").identity()
    assert open_model(f"vllm:{base}", max_num_seqs=4, tensor_parallel_size=2).identity() == plain
    assert open_model(f"vllm:{base}", kv_cache_dtype="fp8").identity() != plain
    assert open_model(base).identity() != plain


def test_the_command_shards_over_processes_that_keep_to_loopback_and_off_stdout(base, lora, tmp_path):
    """On a GPU, vLLM always runs in processes of its own."""
    folder = lora(base=base).folder
    command = [sys.executable, "-m", "harness", "eval", "--task", "askhist_cloze", "--limit", "6", "--json"]
    command += ["--model", f"vllm:{folder}", str(folder), "--runs", str(tmp_path / "runs")]
    command += ["-M", "tensor_parallel_size=2", "-M", "merge=false", "-M", f"kv_cache_memory_bytes={1 << 26}"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("VLLM", "GLOO"))}
    environment |= {"VLLM_ENABLE_V1_MULTIPROCESSING": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
    addresses = set()
    with (tmp_path / "out").open("w") as out:
        process = psutil.Popen(command, stdout=out, env=environment)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                addresses |= listening(process)
                process.wait(0.5)
    assert process.returncode == 0
    assert addresses
    assert all(ipaddress.ip_address(each).is_loopback for each in addresses)
    sharded, local = json.loads((tmp_path / "out").read_text())["runs"]
    assert sharded["metrics"]["logprob"] == pytest.approx(local["metrics"]["logprob"], abs=1e-3)
