"""The training plugin. Every command imports this module, so it only registers names."""

from harness import Command, Entries, hookimpl


@hookimpl
def harness_trainers() -> Entries:
    return {name: f"{__name__}.methods:{name}" for name in ("dap", "sft", "dpo", "kto")}


@hookimpl
def harness_commands() -> dict[str, Command]:
    return {"train": Command(f"{__name__}.command:app", "Train a model: dap, sft, dpo or kto.")}


@hookimpl
def harness_functions() -> Entries:
    return {
        "train": f"{__name__}.api:train",
        "export_openai": f"{__name__}.export:export_openai",
        "EvalCallback": f"{__name__}.callback:EvalCallback",
        "Recipe": f"{__name__}.plan:Recipe",
        "Data": f"{__name__}.data:Data",
    }
