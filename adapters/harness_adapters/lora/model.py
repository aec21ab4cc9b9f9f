"""The model behind `--model FOLDER` and `--model HUB/NAME`: whole weights, and any adapters on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness import InputError, Profile
from harness.devices import choose_device
from harness.store import read_lineage
from harness_adapters.local import checkpoint
from harness_adapters.local.model import LocalModel
from harness_adapters.lora import adapter, sources
from harness_adapters.lora.sharing import Claim, copy_to


class TunedModel(LocalModel):
    """A causal language model or a peft adapter, in a folder or on the hub."""

    def __init__(
        self,
        name: str,
        *,
        base: str | None = None,
        dtype: str | None = None,
        device: str | None = None,
        revision: str | None = None,
        tokenizer: str | None = None,
        window: int | None = None,
        thinking: bool | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        self.source = sources.find(name, revision, base)
        root, *self.adapters = self.source.chain
        tokenizer_folder = self.source.tokenizer_folder
        super().__init__(
            root.name,
            dtype=dtype,
            device=device,
            revision=root.revision,
            tokenizer=tokenizer or (None if tokenizer_folder == root.folder else str(tokenizer_folder)),
            window=window,
            thinking=thinking,
            trust_remote_code=trust_remote_code,
        )
        self.folder = self.source.folder
        self._claim: Claim[Any] = Claim((self.weights_folder.resolve(), self.dtype, trust_remote_code))

    def identity(self) -> Mapping[str, Any]:
        adapters = [adapter.identity(each.folder) for each in self.adapters]
        rounding = {"rounding": "random"} if adapters and self.dtype != "float32" else {}
        return {**super().identity(), "adapters": adapters, **rounding}

    def profile(self) -> Profile:
        profile = super().profile()
        if lineage := read_lineage(self.folder):
            # Two trainings into one folder are two series.
            settings = {**profile.settings, "training": lineage.fingerprint[:8]}
            profile = Profile(settings, lineage.parent.spec, lineage.series, lineage.step)
        elif (step := sources.step_of(self.folder)) is not None:
            profile = replace(profile, series=self.folder.resolve().parent.name, step=step)
        return replace(profile, base=self.source.base.name) if self.source.base else profile

    def load_network(self) -> Any:
        """A fresh copy of the transformers model, with every adapter merged."""
        if checkpoint.configuration(self.weights_folder).get("quantization_config"):
            if self.adapters:
                raise InputError(
                    f"{self.source.name} stands on quantized weights, where merging would round it away. "
                    "Name the same model unquantized with -M base=SPEC."
                )
            # Its weights are packed for one device, and can't be copied to another.
            self._claim.take(None)
            return super().load_network()
        network = self._load_root()
        for below, each in zip(self.source.chain, self.adapters, strict=False):
            from harness_adapters.lora.merging import merge

            network = merge(network, each.folder, below.name)
        return network

    def close(self) -> None:
        super().close()
        self._claim.withdraw()

    def _load_root(self) -> Any:
        from harness_adapters.local.loading import load_network

        device, contents = choose_device(self.device), checkpoint.weights_identity(self.weights_folder)
        network, shared = self._claim.take(contents), self._claim.others()
        if network is None:
            # A shared base waits in main memory, so that a GPU never holds two models.
            network = load_network(
                self.weights_folder,
                dtype=self.dtype,
                device="cpu" if shared else device,
                trust_remote_code=self.trust_remote_code,
            )
        if not shared:
            return network.to(device)
        self._claim.leave(contents, network)
        return copy_to(network, device)
