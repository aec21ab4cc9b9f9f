import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from harness import InputError
from harness.cli.main import parse

PROJECT = Path(__file__).parents[2]
PLUGIN = '''
from typing import Literal

import harness


@harness.task
def sums(largest: int, style: Literal["digits", "words"] = "digits"):
    """Add two numbers.

    Args:
        largest: The largest number
            in a sum.
    """
    raise AssertionError("Help must not build a task that may download its data.")
'''


def options(result):
    """The rows of the tasks' tables, with single spaces."""
    assert result.status == 0
    return [" ".join(line.split()) for line in result.out.partition("\nTask ")[2].splitlines()]


def has_row(rows, start):
    return any(row.startswith(start) for row in rows)


@pytest.mark.parametrize(
    "line",
    [
        "--task short_qa cmmlu --help",
        "-h --task=short_qa --model some/model -T passage=false --task cmmlu",
    ],
)
def test_help_lists_the_options_of_each_named_task(cli, line):
    result = cli("eval", *line.split())
    rows = options(result)
    assert "--until-verdict" in result.out
    assert has_row(rows, "-T passage true")
    assert has_row(rows, "-T max_tokens 64")
    assert has_row(rows, "-T method letters")
    common = [row for row in rows[rows.index("Options of every task") :] if row.startswith("-T")]
    assert has_row(common, "-T temperature")
    assert all(len(row.split()) > 2 for row in common)


def test_help_shows_a_task_files_defaults_and_its_scorers_options(cli):
    Path("mine.yaml").write_text("task: sermon_qa\nembedder: my/embedder\ntemperature: 0.7\n")
    rows = options(cli("eval", "--task", "mine.yaml", "--help"))
    assert has_row(rows, "-T embedder my/embedder For the scorer similarity.")
    assert has_row(rows, "-T temperature 0.7")
    assert has_row(rows, "-T references true")


def test_help_reads_a_plugins_signature_and_docstring(cli, own_registry):
    Path("sums.py").write_text(PLUGIN)
    rows = options(cli("eval", "--plugin", "sums.py", "--task", "sums", "--help"))
    assert rows[0] == "sums: Add two numbers."
    assert "-T largest required The largest number in a sum." in rows
    assert "-T style digits One of: digits, words." in rows


def test_help_names_the_nearest_task_for_a_misspelt_one(cli):
    result = cli("eval", "--task", "short_aq", "--help")
    assert (result.status, 'Did you mean "short_qa"?' in result.err) == (2, True)


def test_help_for_every_built_in_task_imports_no_torch():
    script = (
        "import sys, harness; from harness.cli.main import main;"
        "tasks = [each.name for each in harness.available()['tasks']];"
        "assert main(['eval', '--help', '--task', *tasks]) == 0; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def shown_commands():
    """Each `harness ...` in the manual, and whether it stands in a code block and so must be complete."""
    for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]:
        parts = re.split(r"^ *```.*$", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
        blocks, prose = "".join(parts[1::2]).replace("\\\n", " "), "".join(parts[::2])
        for line in re.findall(r"(?:^ *|&& |run: |\$ )(?:\w+=\S+ +)*harness +(\w.*)", blocks, re.MULTILINE):
            yield page.name, line, True
        for line in re.findall(r"`harness\s+(\w[^`]*)`", prose):
            yield page.name, line, False


def test_every_command_in_the_manual_parses():
    shown, wrong = list(dict.fromkeys(shown_commands())), []
    for page, line, complete in shown:
        words = list(
            takewhile(lambda word: word not in ("&&", "||", "|", ">"), shlex.split(line, comments=True))
        )
        # A plugin's own command is known only where the plugin is saved, as in tests/manual.
        if "shout.py" in words:
            continue
        while "--plugin" in words:
            del words[words.index("--plugin") : words.index("--plugin") + 2]
        try:
            parse(words)
        except InputError as error:
            # A sentence may leave out a subcommand or write N for a number, but its names must exist.
            if complete or re.match(r'Unknown (?!command "-)', str(error)):
                wrong.append(f"{page}: harness {line}: {error}")
    assert len(shown) > 50
    assert not wrong, "\n".join(wrong)
