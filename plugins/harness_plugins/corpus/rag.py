"""`harness eval --rag`: the options, and which contestant gets which retrieval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import Contestant, EvalOptions, InputError, Task
from harness.options import convert, refuse_unknown
from harness_plugins.corpus.methods import PASSAGES, Method, check_passages

if TYPE_CHECKING:
    from harness.runner import CachedRunner
    from harness_plugins.corpus.retrieval import Retriever


@dataclass(frozen=True)
class RagOptions(EvalOptions):
    rag: str | None = None
    """Put passages from this corpus before each question."""
    rag_passages: int | None = None
    """How many passages. 4 by default."""
    rag_search: Method | None = None
    """How to find them. hybrid by default."""
    rag_compare: bool = False
    """Run each model both without and with the passages."""
    rag_base_url: str | None = None
    """The server of the corpus's openai: embedder, if that is not --base-url."""
    rag_option: tuple[str, ...] = ()
    """key=value for the corpus's embedder, as -M is for the model."""

    def contestants(self, contestants: Sequence[Contestant]) -> Sequence[Contestant]:
        """A contestant's own `additions["rag"]` goes first: a corpus, settings, or None for no retrieval."""
        if self.rag is None and not any("rag" in each.additions for each in contestants):
            raise InputError("The --rag-... options need a corpus. Add --rag CORPUS.")
        found = []
        for each in contestants:
            plain = replace(
                each, additions={key: value for key, value in each.additions.items() if key != "rag"}
            )
            own = each.additions.get("rag", self.rag is not None)
            if own is None or own is False:
                found.append(plain)
            elif "rag" in each.additions:
                found.append(self._with_retrieval(plain, own, each.name or f"{each.spec} + rag"))
            else:
                found += [plain] if self.rag_compare else []
                found.append(self._with_retrieval(plain, own, f"{each.name or each.spec} + rag"))
        return found

    def prepare(self, task: Task, contestant: Contestant, ask: "CachedRunner") -> Task:
        if not (mark := contestant.additions.get("rag")):
            return task
        return self._retrievers[mark["contents"]].augmented(task, mark["passages"], mark["search"], ask)

    @cached_property
    def _retrievers(self) -> dict[str, "Retriever"]:
        """By their corpora's contents, since a contestant's mark holds no path."""
        return {}

    def _with_retrieval(self, contestant: Contestant, own: Any, name: str) -> Contestant:
        from harness.flags import pairs
        from harness_plugins.corpus.retrieval import Retriever

        passages = PASSAGES if self.rag_passages is None else self.rag_passages
        settings = {"corpus": self.rag, "passages": passages, "search": self.rag_search or "hybrid"}
        changes = own if isinstance(own, Mapping) else {} if own is True else {"corpus": own}
        refuse_unknown(changes, settings, "retrieval setting", name)
        settings |= changes
        if not settings["corpus"]:
            raise InputError(f"{name} names no corpus. Give it one, or add --rag CORPUS.")
        passages = convert("passages", settings["passages"], int)
        check_passages(passages)
        search = convert("search", settings["search"], Method)
        retriever = Retriever(
            str(settings["corpus"]), self.rag_base_url, pairs(self.rag_option, "--rag-option")
        )
        self._retrievers.setdefault(retriever.contents, retriever)
        mark = {
            "corpus": retriever.name,
            "contents": retriever.contents,
            "search": search,
            "passages": passages,
        }
        return replace(contestant, name=name, additions={**contestant.additions, "rag": mark})
