"""A user's prompt template: Jinja in a sandbox, over one row's cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from harness.errors import InputError, one_line, unknown
from harness.tables.cells import Unreadable, clean_text, raw_text
from harness.tables.row import Row

MAX_TEMPLATE = 100_000
MAX_PROMPT = 10_000_000
MAX_RANGE = 1_000
MAX_STEPS = 200_000
_CHARACTERS_IN_A_STEP = 500
_WHOLE_ROW = "row"


class PromptTemplate:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_TEMPLATE:
            raise InputError(
                f"The template is longer than the limit of {MAX_TEMPLATE:,} characters. Shorten it."
            )
        self._sandbox = sandbox = _Sandbox()
        try:
            tree = sandbox.parse(source)
            self.variables = sorted(meta.find_undeclared_variables(tree))
            self._printed_whole = {
                node.name
                for out in tree.find_all(nodes.Output)
                for node in out.nodes
                if isinstance(node, nodes.Name)
            }
            self._template = sandbox.from_string(_Metering().visit(tree))
        except TemplateSyntaxError as error:
            raise InputError(f"Line {error.lineno} of the template can't be read: {error.message}") from None
        except (RecursionError, SyntaxError):
            raise InputError("The template is nested too deeply. Simplify it.") from None
        if not self.variables:
            raise InputError("The template uses no column. Write one in double braces, as in {{ question }}.")

    def check(self, table: str, header: Sequence[str], found: Mapping[str, str | None]) -> None:
        """Stop at a variable that is no column, even in a branch that no row takes."""
        for name in self.variables:
            if name != _WHOLE_ROW and not found.get(name):
                spellings = [each if each.isidentifier() else "_".join(each.split()) for each in header]
                raise unknown("template variable", name, spellings, table)

    def render(self, row: Row, header: Sequence[str]) -> str:
        values = {name: self._value(row, name) for name in self.variables}
        if _WHOLE_ROW in values and _WHOLE_ROW not in header:
            values[_WHOLE_ROW] = {
                each: clean_text(cell)
                for each in header
                if not isinstance(cell := row.cells.get(each), Unreadable)
            }
        elif not any(map(row.has, self.variables)):
            raise InputError(
                f"{row.where} has nothing for the template ({', '.join(values)}). Fill or delete it."
            )
        parts, length, self._sandbox.steps = [], 0, 0
        try:
            for part in self._template.generate(values):
                parts.append(part)
                length += len(part)
                _check_length(length)
        except Exception as error:  # A template is a small program, and can fail as any program can.
            raise InputError(
                f"The template fails on {row.where} ({one_line(error)}). Fix one of them."
            ) from None
        return "".join(parts)

    def _value(self, row: Row, name: str) -> Any:
        """A list stays one, to loop over, unless the template prints it: then it keeps its spelling."""
        value = None if name in self._printed_whole else row.value(name)
        return value if isinstance(value, (list, dict, int, float)) else row.text(name)


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox keeps Python out of reach. This one also limits time and memory, counted in steps.

    A step is a turn of a loop, a call, a filter or a printed value, and a long text costs several.
    """

    intercepted_binops = frozenset(("*", "**", "+", "%"))

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, finalize=self._printed)
        self.steps = 0
        self.globals = {"range": _range, "zip": zip}
        # A prompt that changed from run to run could be neither resumed nor compared.
        del self.filters["random"]
        self.filters = {name: self._bounded(name, each) for name, each in self.filters.items()}
        self.filters |= {"each turn": self._each_turn, "spent": self._spent}

    def call(self, context: Context, function: Any, /, *args: Any, **options: Any) -> Any:
        _check_width(getattr(function, "__name__", ""), (*args, *options.values()))
        return self._spent(super().call(context, function, *args, **options))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator in ("*", "**"):
            sizes = sorted((left, right), key=lambda each: isinstance(each, int | float))
            if isinstance(sizes[0], str | list | tuple):
                large = len(sizes[0]) * sizes[1] > MAX_PROMPT
            else:
                large = max(abs(left), abs(right)) > 1e30 or (operator == "**" and right > 64)
            if large:
                raise OverflowError(f"the result of {operator} is too large")
        return self._spent(super().call_binop(context, operator, left, right))

    def _bounded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def bounded(*args: Any, **options: Any) -> Any:
            _check_width(name, (*args, *options.values()))
            return self._spent(function(*args, **options))

        return bounded

    def _spent(self, value: Any) -> Any:
        size = len(value) if isinstance(value, str | list | tuple) else 0
        self.steps += 1 + size // _CHARACTERS_IN_A_STEP
        _check_length(size)
        if self.steps > MAX_STEPS:
            raise OverflowError(f"a row is limited to {MAX_STEPS:,} steps")
        return value

    def _each_turn(self, values: Iterable[Any]) -> Iterator[Any]:
        return map(self._spent, values)

    def _printed(self, value: Any) -> Any:
        return value if isinstance(value, Undefined) else self._spent(raw_text(value))


class _Metering(NodeTransformer):
    """Sends loops and `~` through the sandbox's count, since Jinja has no hook for either."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through("each turn", node.iter)
        return _through("spent", node) if isinstance(node, nodes.Concat) else node


def _check_length(length: int) -> None:
    if length > MAX_PROMPT:
        raise OverflowError(f"a prompt is limited to {MAX_PROMPT:,} characters")


def _check_width(name: str, arguments: Iterable[Any]) -> None:
    """Padding would take its memory before its result could be measured."""
    if name in ("center", "indent", "batch", "slice", "ljust", "rjust", "zfill", "expandtabs"):
        _check_length(max((each for each in arguments if isinstance(each, int)), default=0))


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno, environment=node.environment)


def _range(*bounds: int) -> range:
    numbers = range(*bounds)
    if len(numbers) > MAX_RANGE:
        raise OverflowError(f"a range is limited to {MAX_RANGE:,} numbers")
    return numbers
