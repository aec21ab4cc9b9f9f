"""What is decided before vLLM is imported."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness_adapters.jobs import LogprobJob
from harness_adapters.local.sources import find
from harness_adapters.vllm.calls import calls
from harness_adapters.vllm.native_lora import native_rank


def test_without_the_extra_the_install_command_is_given(cli, tiny_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    done = cli("eval", "--task", "askhist_cloze", "--model", f"vllm:{tiny_model()}")
    assert done.status == 2
    assert 'pip install ".[vllm]"' in done.err


@pytest.mark.parametrize(
    ("config", "rank"),
    [
        ({"r": 4}, 8),
        ({"r": 64, "use_rslora": True}, 64),
        ({"r": 20}, 32),
        ({"rank_pattern": {"q_proj": 20}}, None),
        ({"alpha_pattern": {"q_proj": 20}}, None),
        ({"r": 513}, None),
        ({"use_dora": True}, None),
        ({"modules_to_save": ["norm"]}, None),
        ({"target_modules": ["lm_head"]}, None),
        ({"trainable_token_indices": [1]}, None),
        ({"init_lora_weights": "pissa"}, None),
        ({"saving": {"safe_serialization": False}}, None),
    ],
    ids=str,
)
def test_only_a_plain_lora_is_left_to_vllm_with_room_for_its_rank(lora, config, rank):
    source = find(str(lora(**config).folder))
    if rank:
        assert native_rank(source, "bfloat16", merge=False) == rank
    else:
        with pytest.raises(InputError, match="can't apply"):
            native_rank(source, "bfloat16", merge=False)


def test_the_letters_of_a_question_are_one_call_that_may_read_the_prefix_cache():
    jobs = {index: LogprobJob(np.array([5, 6, 7, index], dtype=np.int32), 3) for index in range(130)}
    first, second = (call.parameters() for call in calls(jobs, frozenset()))
    assert (first["logprob_token_ids"], second["logprob_token_ids"]) == (list(range(128)), [128, 129])
    assert first["prompt_logprobs"] is None


@given(st.lists(st.lists(st.integers(0, 2), min_size=2, max_size=4)))
def test_every_score_is_in_exactly_one_call_after_its_own_prompt(texts):
    jobs = {index: LogprobJob(np.array(text, dtype=np.int32), 1) for index, text in enumerate(texts)}
    sent = [(index, call.prompt.tolist()) for call in calls(jobs, frozenset()) for index in call.jobs]
    assert sorted(sent) == [(index, text[:-1]) for index, text in enumerate(texts)]
