"""The built-in model backends, registered as any plugin's would be."""

from harness import Entries, hookimpl


@hookimpl
def harness_adapters() -> Entries:
    return {
        "hf": "harness_adapters.local.model:LocalModel",
        "memory": "harness_adapters.local.memory:InMemoryModel",
        "vllm": "harness_adapters.vllm.model:VllmModel",
        "openai": "harness_adapters.openai.model:OpenAIModel",
        "python": "harness_adapters.function:FunctionModel",
        "answers": "harness_adapters.saved:SavedAnswers",
        "reference": "harness_adapters.saved:ReferenceAnswers",
        "embedder": "harness_adapters.encoders.embedder:Embedder",
        "classifier": "harness_adapters.encoders.classifier:Classifier",
    }


@hookimpl
def harness_eval_options() -> Entries:
    return {"relatives": "harness_adapters.local.relatives:Relatives"}
