import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import InputError, Table
from harness_tasks.cmmlu import cmmlu
from harness_tasks.cmmlu_subjects import SUBJECTS, Subject


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two subjects of unequal size, in which every answer is A."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    for subject, size in {"anatomy": 2, "chinese_history": 8}.items():
        for split, count in {"dev": 5, "test": size}.items():
            rows = "".join(f"{n},{subject}{split}{n},甲,乙,丙,丁,A\n" for n in range(count))
            file = tmp_path / "cmmlu" / split / f"{subject}.csv"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(",Question,A,B,C,D,Answer\n" + rows)
    return tmp_path / "cmmlu"


@pytest.mark.slow
def test_agronomy_has_lm_evals_logprobs_and_score(run, public_data):
    recorded = json.loads(Path(__file__).with_name("lm_eval_agronomy.json").read_text())
    result = run("cmmlu", public_data / "cmmlu", recorded["model"], subjects="agronomy", first=48)
    assert result.metrics["accuracy"] == recorded["accuracy"] == 14 / 48
    np.testing.assert_allclose([item["logprobs"] for item in result.items], recorded["logprobs"], atol=1e-3)


def test_the_published_set_has_its_subjects_and_items(public_data):
    with (public_data / "cmmlu/subjects.csv").open() as file:
        published = {
            row["subject"]: Subject(row["name_zh"], row["category"], row["china_specific"] == "True")
            for row in csv.DictReader(file)
        }
    assert published == SUBJECTS
    assert len(cmmlu(Table(public_data / "cmmlu")).items) == 11_582


def test_accuracy_is_pooled_and_also_a_mean_over_subjects_and_categories(run, folder):
    result = run("cmmlu", folder, ["A"] * 4 + ["B"] * 6)
    assert (result.metrics["accuracy"], result.metrics["macro_accuracy"]) == (0.4, (1 + 2 / 8) / 2)
    by_group = {name: metrics["accuracy"].value for name, metrics in result.summary.groups.items()}
    history = dict.fromkeys(["chinese_history", "Humanities", "China-specific"], 0.25)
    assert by_group == {"anatomy": 1, "STEM": 1, **history}
    pooled, macro = (result.summary.metrics[name] for name in ("accuracy", "macro_accuracy"))
    assert macro.low < 0.625 < macro.high
    assert macro.low != pooled.low


def test_shots_are_the_subjects_own_dev_rows_in_order(run, folder):
    shown = "".join(f"anatomydev{n}\nA. 甲\nB. 乙\nC. 丙\nD. 丁\n答案： A\n\n" for n in range(2))
    assert run("cmmlu", folder, shots=2).items[0]["prompt"] == (
        f"以下是关于解剖学的单项选择题，请直接给出正确答案的选项。\n\n{shown}"
        "anatomytest0\nA. 甲\nB. 乙\nC. 丙\nD. 丁\n答案："
    )


def test_the_hubs_archive_reads_as_the_folder_does(run, folder, tmp_path, monkeypatch):
    snapshot = tmp_path / "hub/datasets--haonan-li--cmmlu/snapshots" / ("0" * 40)
    shutil.make_archive(snapshot / "cmmlu_v1_0_1", "zip", folder)
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text(snapshot.name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert run("cmmlu").items == run("cmmlu", snapshot).items == run("cmmlu", folder).items


def test_subjects_can_be_chosen_and_shortened(run, folder):
    assert [item["id"] for item in run("cmmlu", folder, per_subject=1).items] == [
        "anatomy-0",
        "chinese_history-0",
    ]
    assert run("cmmlu", folder, subjects="anatomy").summary.n == 2
    with pytest.raises(InputError, match='Did you mean "anatomy"'):
        run("cmmlu", folder, subjects="anatomie")
