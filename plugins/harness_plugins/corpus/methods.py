"""The ways to search. Apart from `searching`, so that `harness eval` starts without numpy."""

from typing import Literal

from harness import InputError

Method = Literal["hybrid", "dense", "keyword"]
PASSAGES = 4


def check_passages(passages: int) -> None:
    if passages < 1:
        raise InputError(f"The number of passages is {passages}. Give 1 or more.")
