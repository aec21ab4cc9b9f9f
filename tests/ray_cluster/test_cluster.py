"""A real cluster of two one-core nodes, on loopback."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import ray
from hypothesis import given
from hypothesis import strategies as st
from ray.cluster_utils import Cluster

import harness
from harness_plugins.ray.cluster import connect, on_loopback
from harness_plugins.ray.executor import shards

ECHO = ["--plugin", str(Path(__file__).with_name("echo.py")), "--task", "short_qa", "--model", "echo:weights"]
ITEMS = 120


@pytest.fixture(scope="module")
def cluster():
    with on_loopback():
        found = Cluster()
        found.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
        found.second = found.add_node(num_cpus=1, node_ip_address="127.0.0.1")
        yield found
        found.shutdown()


@pytest.fixture
def start(cli, own_registry):
    """Starts `harness eval` in a process of its own."""
    Path("weights").write_text("!")
    started = []

    def run(*arguments):
        command = [sys.executable, "-m", "harness", "eval", "--json", "--limit", ITEMS, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(list(map(str, command)), text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def finished(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return harness.find_run(json.loads(out)["runs"][0]["folder"])


def stored():
    return [line for path in Path().glob("runs/*/outputs.jsonl") for line in path.read_text().splitlines()]


def wait_for_an_output(process):
    while not stored():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def workers():
    return [int(path.name.removeprefix("loaded-")) for path in Path().glob("loaded-*")]


def assert_whole(run):
    assert [item.output for item in run.items()] == [item.question + "!" for item in run.items()]
    assert len({json.loads(line)["key"] for line in stored()}) == len(stored()) == ITEMS


def test_a_real_model_gives_the_result_of_one_machine(cluster, start, tiny_model):
    options = ["--task", "askhist_cloze", "--model", tiny_model()]
    spread = finished(start(*options, "--ray", cluster.address))
    [alone] = harness.evaluate("askhist_cloze", tiny_model(), limit=ITEMS, runs="alone")
    assert spread.id == alone.id
    for ours, theirs in zip(spread.items(), alone.items(), strict=True):
        assert (ours.output, ours.scores) == (theirs.output, pytest.approx(theirs.scores, abs=1e-3))


@pytest.mark.parametrize(("copy", "complaint"), [("other", "has another"), ("absent", "can't open")])
@pytest.mark.slow
def test_a_checkpoint_that_differs_or_is_absent_on_a_worker_is_named_at_the_start(
    cluster, start, copy, complaint
):
    Path("other").write_text("?")
    Path("weights.worker").symlink_to(copy)
    process = start(*ECHO, "--ray", cluster.address)
    err = process.communicate(timeout=300)[1]
    assert (process.returncode, stored()) == (2, [])
    assert f"{complaint} echo:weights" in err


@pytest.mark.slow
def test_two_models_take_turns_on_the_cluster_until_the_verdict(cluster, start):
    Path("other").write_text("?")
    Path("q.csv").write_text(
        "question,answer\n" + "".join(f"Say {n},{n}\n" for n in range(1000, 1000 + ITEMS))
    )
    flags = ["--data", "q.csv", "--until-verdict", "--margin", "30%", "--ray", cluster.address]
    process = start(*ECHO, "echo:other", *flags)
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    first = json.loads(out)["comparisons"][0]
    assert (first["verdict"], first["n"] < ITEMS) == ("equivalent", True)


@pytest.mark.slow
def test_a_killed_worker_loses_nothing(cluster, start):
    process = start(*ECHO, "-M", "pause=0.05", "--ray", cluster.address)
    wait_for_an_output(process)
    assert len(workers()) == 2
    os.kill(workers()[0], signal.SIGKILL)
    assert_whole(finished(process))


@pytest.mark.slow
def test_a_killed_driver_is_resumed_by_one_machine(cluster, start):
    process = start(*ECHO, "-M", "pause=0.1", "--ray", cluster.address)
    wait_for_an_output(process)
    process.kill()
    process.wait()
    run = finished(start(*ECHO))
    assert 0 < run.summary.reused < ITEMS
    assert_whole(run)


@pytest.mark.slow
def test_a_killed_node_loses_nothing(cluster, start):
    process = start(*ECHO, "-M", "pause=0.05", "--ray", cluster.address)
    wait_for_an_output(process)
    cluster.remove_node(cluster.second, allow_graceful=False)
    assert_whole(finished(process))


def test_a_local_cluster_resumes_one_machine_and_stays_on_loopback(start):
    alone = start(*ECHO, "-M", "pause=0.1")
    wait_for_an_output(alone)
    alone.kill()
    alone.wait()
    process = start(*ECHO, "-M", "pause=0.02", "--ray", "--ray-workers", 1)
    while len(workers()) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)
    family = psutil.Process(process.pid).children(recursive=True)
    ends = [
        end.ip
        for each in family
        for link in each.net_connections()
        for end in (link.laddr, link.raddr)
        if end
    ]
    assert ends
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in ends)
    assert not [each for each in family if "dashboard.py" in " ".join(each.cmdline())]
    run = finished(process)
    assert run.summary.reused
    assert_whole(run)


def test_an_address_with_no_port_is_bad_input():
    with pytest.raises(harness.InputError, match="no port"):
        connect("127.0.0.1")
    assert not ray.is_initialized()


def test_shards_keep_each_passages_questions_together():
    prompts = [harness.Prompt(f"Why {q}?", context=f"{p} is a passage.") for q in range(4) for p in range(50)]
    found = list(shards([harness.Generate("", prompt) for prompt in prompts], workers=2))
    assert sorted(position for shard in found for position in shard) == list(range(200))
    assert len(found) >= 4
    assert sum(len({prompts[position].context for position in shard}) for shard in found) == 50


@given(st.integers(0, 5000), st.integers(1, 40))
def test_shards_hold_every_request_once_and_keep_all_workers_busy(count, workers):
    found = list(shards([harness.Embed("", "")] * count, workers))
    assert [position for shard in found for position in shard] == list(range(count))
    assert all(1 <= len(shard) <= 512 for shard in found)
    assert min(workers, count // 8) <= len(found) <= count / 512 + 2 * workers
