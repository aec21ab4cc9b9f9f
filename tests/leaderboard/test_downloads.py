import csv
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from harness import Metric


def test_the_csv_holds_wilson_intervals_and_no_formula(store, build, right):
    store("=cmd|国资", right(10))
    with (build().folder / "downloads/results.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    wilson = binomtest(10, 40).proportion_ci(method="wilson")
    assert row["model"] == "'=cmd|国资"
    assert [float(row[name]) for name in ("value", "low", "high")] == pytest.approx([0.25, *wilson])


def test_a_name_stays_one_cell_of_text_in_markdown(store, build, right):
    name = "a|b <img src=x> [c](d) *e* `f` &amp;"
    store(name, right(10))
    tokens = MarkdownIt().enable("table").parse((build().folder / "downloads/results.md").read_text())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert len(cells) == 4
    assert [(each.type, each.content) for each in cells[2]] == [("text", name)]


def test_latex_gets_its_special_characters_escaped_and_incomplete_runs_marked(store, build, right):
    store("[a]_&%${b}^~#", [None, *right(10, 20)])
    rows = (build().folder / "downloads/results.tex").read_text().splitlines()
    name = r"{[}a{]}\_\&\%\$\{b\}\textasciicircum{}\textasciitilde{}\#"
    assert rf"{name} & 50.0\% (29.9--70.1), incomplete \\" in rows


def test_a_distance_from_0_to_1_is_not_shown_as_a_percentage(store, build):
    distance = Metric("distance", "lower", percent=False)
    store("near", [0.2, 0.3] * 5, metric=distance)
    store("far", [0.6, 0.7] * 5, metric=distance)
    folder = build().folder
    assert "| near | 0.25 (0." in (folder / "downloads/results.md").read_text()
    page = min(folder.glob("task-*")).read_text()
    assert "+0.4" in page
    assert "25.0%<" not in page
    assert "in points" not in page


def test_a_fall_on_too_few_items_reads_as_cannot_tell(store, build, right):
    store("base", right(10, 10))
    store("tuned", right(5, 10))
    text = (build().folder / "downloads/results.md").read_text()
    assert (text.count("can't tell: ranks 1–2"), "rank 1" in text) == (2, False)


@pytest.mark.parametrize("tasks", [1, 2, 7])
def test_the_latex_table_fits_the_line_of_an_article(store, build, right, tmp_path, tasks):
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"]).returncode:
        pytest.skip("pdflatex with booktabs is not installed")
    for task in range(tasks):
        for name, count in (("openai:Acme/SmolLM2-135M-Instruct_merged", 20), ("W" * 50, 19), ("short", 1)):
            store(name, right(count), task=f"a_task_with_a_long_name_{task}")
    table = (build().folder / "downloads/results.tex").read_text()
    paper = (
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{chr(10)}{table}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
    assert table.count(r"50.0\% (35.2--64.8)") == tasks


def test_a_download_from_disk_is_saved_and_the_page_stays(store, build, right, page):
    store("国资", right(10))
    site = build()
    page.goto(site.url("index.html"))
    for name, ending in (("CSV", "csv"), ("JSON", "json"), ("Markdown", "md"), ("LaTeX", "tex")):
        with page.expect_download() as saved:
            page.get_by_role("link", name=name).click()
        assert saved.value.suggested_filename == f"results.{ending}"
        assert saved.value.path().read_bytes() == (site.folder / f"downloads/results.{ending}").read_bytes()
    assert page.url == site.url("index.html")
