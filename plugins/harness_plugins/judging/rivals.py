from harness_plugins.judging.run_pair import read_rubric

__all__ = ["read_rubric"]
