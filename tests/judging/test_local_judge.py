import json
from pathlib import Path

import pytest


def test_a_local_judge_gives_its_likeliest_verdict_and_fails_what_overflows_its_window(
    cli, two_runs, tiny_model
):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = tiny_model()
    runs = two_runs(["Paris", "word " * 3000], ["Lyon", "short"])
    done = cli("judge", *runs, "--judge", folder, "--dtype", "float32", "--device", "cpu", "--json")
    assert (done.status, done.json["method"], done.json["n"], done.json["failed"]) == (1, "likelihood", 1, 1)
    assert "window holds 2048" in done.err

    network, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def likelihood(text):
        tokens = tokenizer(text, return_tensors="pt").input_ids
        with torch.no_grad():
            return float(network(tokens).logits[0, :-1].double().log_softmax(1).gather(1, tokens.T[1:]).sum())

    [log] = Path("runs/.cache").iterdir()
    for line in log.read_text().splitlines():
        output = json.loads(line)["output"]
        plain = [likelihood(f"{output['prompt']} [[{label}]]") for label in "ABC"]
        assert output["logprobs"][0] - output["logprobs"][1] == pytest.approx(plain[0] - plain[1], abs=1e-3)
        a_first = output["prompt"].index("Paris") < output["prompt"].index("Lyon")
        hearing = done.json["rulings"][0]["a_first" if a_first else "b_first"]
        meanings = ["a", "b", "tie"] if a_first else ["b", "a", "tie"]
        assert hearing["winner"] == meanings[plain.index(max(plain))]
