"""What to say about a command line that can't be parsed."""

from cyclopts import CycloptsError, MissingArgumentError, UnknownOptionError, UnusedCliTokensError

from harness.errors import nearest
from harness.options import option_names
from harness.planning.tasks import CommonOptions


def explain(error: CycloptsError) -> str:
    match error:
        case UnknownOptionError():
            flag = (error.token.keyword or error.token.value).partition("=")[0]
            flags = [name for each in error.argument_collection for name in each.names if name[:1] == "-"]
            return f"Unknown option: {flag}.{_advice(flag.lstrip('-'), flags)}"
        case UnusedCliTokensError(unused_tokens=[word, *_]):
            return f'"{word}" belongs to no option. Put a value with spaces in quotes.'
        case MissingArgumentError() if error.argument and not (error.keyword or error.unused_tokens):
            return f"{error.argument.name} is missing."
    return str(error)


def _advice(name: str, flags: list[str]) -> str:
    if "-T" in flags and (key := name.replace("-", "_")) in option_names(CommonOptions):
        return f" Give it as -T {key}=VALUE."
    # With their dashes, any two flags look alike.
    by_name = {flag.lstrip("-"): flag for flag in flags}
    guess = nearest(name, by_name)
    return f" Did you mean {by_name[guess]}?" if guess else ""
