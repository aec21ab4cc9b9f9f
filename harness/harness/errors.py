"""Bad input, and the wording that helps to fix it."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(Exception):
    """Something the user gave can't be used. The message is one line that says what to do."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells."""
    by_folded = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    return by_folded[close[0]] if close else None


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a name that isn't known, with the nearest valid one or else the choices."""
    names = sorted(known)
    if guess := nearest(name, names):
        advice = f'Did you mean "{guess}"?'
    elif names:
        advice = f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
    else:
        advice = "There are none."
    return InputError(f'Unknown {kind} "{name}"{f" for {where}" if where else ""}. {advice}')


def one_line(error: BaseException) -> str:
    """Another library's error, short enough to stand in one of ours."""
    text = " ".join(str(error).split())
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text[:400]}" if text else type(error).__name__


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install command unless the modules of an optional extra are present."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f'This needs {module}, which is not installed. In the checkout, run: pip install ".[{extra}]"'
            )
