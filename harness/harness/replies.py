"""Splits a model's raw text into its reasoning and its answer."""


def split_reasoning(text: str, opened: bool = False) -> tuple[str, str]:
    """The reasoning and the answer. `opened` says that the prompt ended inside a reasoning block.

    A block that never closes leaves no answer.
    """
    reasoning, closed, answer = text.partition("</think>")
    if not (closed or opened or text.lstrip().startswith("<think>")):
        return "", text
    return reasoning.strip().removeprefix("<think>").strip(), answer.lstrip()
