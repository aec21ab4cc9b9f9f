from pathlib import Path

import pytest

SIGNS = {
    "vllm": {"system_fingerprint": "vllm-0.36.0"},
    "llama.cpp": {"timings": {"prompt_n": 10}},
    "ollama": {"system_fingerprint": "fp_ollama"},
}


def pages(software, weights):
    """The same name and path whatever the weights, as each server reports them."""
    file = Path("export", "model.gguf" if software == "llama.cpp" else "model.safetensors").resolve()
    file.parent.mkdir(exist_ok=True)
    file.write_text(weights)
    return {
        "vllm": {
            "/v1/models": {"data": [{"id": "other", "root": "x"}, {"id": "m", "root": str(file.parent)}]}
        },
        "llama.cpp": {"/v1/models": {"data": [{"id": "m"}]}, "/props": {"model_path": str(file)}},
        "ollama": {"/api/tags": {"models": [{"name": "m:latest", "digest": weights}]}},
    }[software]


@pytest.mark.parametrize("software", SIGNS)
def test_outputs_are_not_reused_for_new_weights_under_the_old_name(serve, evaluate, chat, software):
    def reply(body):
        return (404, "no route") if "options" in body else chat("Paris") | {"model": "m"} | SIGNS[software]

    server = serve(reply)
    server.pages = pages(software, "first")
    assert evaluate(server.url, 2).status == 0
    server.pages = pages(software, "first")
    assert evaluate(server.url, 2).json["runs"][0]["reused"] == 2

    server.pages = pages(software, "second")
    stopped = evaluate(server.url, 2)
    assert (stopped.status, "other weights" in stopped.err) == (2, True)
    assert evaluate(server.url, 2, "--fresh").json["runs"][0]["reused"] == 0

    server.stop()
    assert evaluate(server.url, 2).json["runs"][0]["reused"] == 2
