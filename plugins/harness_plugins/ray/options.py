"""The options that spread `eval` over Ray."""

import logging
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from harness import Contestant, EvalOptions, InputError, Model
from harness.errors import require_extra
from harness.runner import model_option_names

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RayOptions(EvalOptions):
    ray: Annotated[list[str] | None, Parameter(consume_multiple=(0, 1), metavar="[ADDRESS]")] = None
    """Spread the work over a Ray cluster. With no address, start a local one."""
    ray_workers: int | None = None
    """Use at most this many workers. By default, all that fit."""
    ray_cpus: int | None = None
    """The cores for each worker. By default a whole node's, or one beside a GPU."""
    ray_gpus: int | None = None
    """The GPUs for each worker. By default one, where the cluster has any."""

    def __post_init__(self) -> None:
        for name, least in {"ray_workers": 1, "ray_cpus": 1, "ray_gpus": 0}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"The option {name} is {value}. Give {least} or more.")

    def executor(self, model: Model, contestant: Contestant) -> Model:
        if self.ray is None:
            raise InputError(
                "--ray-workers, --ray-cpus and --ray-gpus size a Ray cluster's workers. Add --ray."
            )
        require_extra("ray", "ray")
        if contestant.adapter in ("python", "memory"):
            log.info("%s is an object of this process, so it runs here without Ray.", contestant.name)
            return model
        # Each copy of a client would have its own rate limiter and its own spending limit.
        if "base_url" in model_option_names(contestant.spec, ()):
            log.info("%s is a server, so this machine asks it without Ray.", contestant.spec)
            return model
        from harness_plugins.ray.executor import RayExecutor

        return RayExecutor(model, contestant, self)
