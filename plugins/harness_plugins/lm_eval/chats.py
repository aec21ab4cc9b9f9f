"""lm-eval's conversations as prompts in parts, which each model puts into its own chat template."""

from collections.abc import Mapping, Sequence

from harness import Prompt, Shot


class Chats:
    """Stands where lm-eval expects a chat template, and remembers the turns behind each text."""

    def __init__(self) -> None:
        self._prompts: dict[str, Prompt] = {}

    def render(self, messages: Sequence[Mapping[str, str]], add_generation_prompt: bool = True) -> str:
        instruction = "".join(each["content"] for each in messages if each["role"] == "system")
        turns: list[list[str]] = []
        for each in messages:
            if each["role"] == "user":
                turns.append([each["content"], ""])
            elif each["role"] == "assistant":
                turns[-1][1] = each["content"]
        *shots, (question, answer_start) = turns
        prompt = Prompt(
            question,
            answer_start,
            instruction.rstrip(),
            shots=tuple(Shot(asked, answer) for asked, answer in shots),
            cues=("", ""),
        )
        self._prompts[text := prompt.as_text()] = prompt
        return text

    def prompt(self, text: str) -> Prompt:
        """A text that the task put together by itself is one turn, and an empty one is no chat."""
        return self._prompts.get(text) or Prompt(text, chat=bool(text), cues=("", ""))
