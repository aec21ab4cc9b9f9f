import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from harness.matching import formulas, match


def test_formulas_are_compared_off_the_main_thread():
    pairs = [(r"\frac{x^2-1}{x-1}", "x + 1"), (r"\frac{x^2-1}{x+1}", "x + 1"), (r"\sqrt{12}", r"2\sqrt{3}")]
    with ThreadPoolExecutor(3) as pool:
        verdicts = pool.map(lambda pair: match(pair[0], [pair[1]]), pairs)
    assert [verdict.correct for verdict in verdicts] == [True, False, True]


def test_tiny_numbers_are_not_all_equal():
    assert not match(r"\frac{2}{10^{9}}", [r"\frac{1}{10^{9}}"]).correct


def test_a_comparison_that_never_ends_is_stopped_and_the_next_one_works(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(formulas, "TIME_LIMIT", 1.0)
        verdict = match("9^{9^{9^{9}}}", ["x + 2"])
    assert (verdict.correct, verdict.unsure) == (False, True)
    assert "takes too long" in verdict.reason
    assert match("2 + x", ["x + 2"]).correct


def test_plain_numbers_and_equal_formulas_need_no_algebra():
    program = (
        "import sys; from harness.matching import formulas, match\n"
        "assert match('So 6 * 7 = 42.', ['42']).correct and match(r'$\\boxed{x^2}$', ['x^2']).correct\n"
        "assert not formulas._workers and 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
