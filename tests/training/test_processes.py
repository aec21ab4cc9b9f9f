"""Two processes under `accelerate launch`, as on two machines."""

import os
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import harness

# One pair of processes serves all the methods, since starting them takes most of the time.
SCRIPT = """
import sys
from harness.cli.main import main

for method in ("sft", "dpo", "kto"):
    given = ["--data", f"{method}.jsonl", "--out", method, "--steps=3", "--batch-size=4", "--checkpoints=2"]
    given += ["--device=cpu"]
    assert main(["train", method, "--model", sys.argv[1], "--learning-rate", "0.003", *given]) == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_two_processes_train_the_model_that_one_does(data, table, tiny_model, tmp_path):
    # The long rows make one process need more passes than the other.
    table(
        [
            {"prompt": "x" * size, "completion": "Paris" * (1 + size % 3)}
            for size in (400, 401, 402, 3, 4, 5, 6, 7)
        ],
        "sft.jsonl",
    )
    (tmp_path / "script.py").write_text(SCRIPT)
    # torch's own meeting point would listen on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    shared = {
        "WORLD_SIZE": "2",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--cpu",
        "--num_processes=2",
        "--num_machines=2",
    ]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    processes = [
        subprocess.Popen(
            [*launch, f"--machine_rank={rank}", "script.py", tiny_model()],
            cwd=tmp_path,
            env=os.environ | shared | {"RANK": rank, "LOCAL_RANK": "0"},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        for rank in "01"
    ]
    try:
        printed = [process.communicate(timeout=400)[0] for process in processes]
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, 9)
        del store
    assert [process.returncode for process in processes] == [0, 0]
    assert [text.count("trained") for text in printed] == [3, 0]

    options = {"steps": 3, "batch_size": 4, "checkpoints": 2, "learning_rate": 0.003, "device": "cpu"}
    together = {
        m: harness.train(m, tiny_model(), data[m], tmp_path / m, **options) for m in ("sft", "dpo", "kto")
    }
    assert all(each.reused and each.lineage.used["processes"] == 2 for each in together.values())
    alone = harness.train("sft", tiny_model(), data["sft"], tmp_path / "alone", **options)
    assert together["sft"].lineage.losses == pytest.approx(alone.lineage.losses, abs=1e-4)
    found, expected = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("sft", "alone"))
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=0)
    assert together["dpo"].lineage.losses[0] == pytest.approx(0.693147, abs=1e-5)
