"""The parts of versus_lm_eval.py."""
