"""Asks an inference server which weights it has under a name, since a name outlives a fine-tuning."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.files import digest, fingerprint
from harness_adapters.openai.endpoint import Endpoint

_WEIGHT_FILES = (".safetensors", ".bin", ".gguf")


class ServedWeights:
    """A fingerprint is "SOFTWARE:HASH", or empty where the server can't be reached or does not say."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._lock = endpoint, threading.Lock()
        self._found: dict[tuple[str, str], str] = {}

    def fingerprint(self, software: str, name: str) -> str:
        with self._lock:
            if (software, name) not in self._found:
                found = self._ask(software, name)
                self._found[software, name] = found and f"{software}:{found}"
            return self._found[software, name]

    def _ask(self, software: str, name: str) -> str:
        if software == "ollama":
            names = (name.lower(), f"{name.lower()}:latest")
            for each in self._get("/api/tags").get("models") or ():
                match each:
                    case {"name": str(listed), "digest": str(found)} if listed.lower() in names:
                        return fingerprint(found)
        elif software in ("vllm", "llama.cpp"):
            for each in self._get("/v1/models").get("data") or ():
                match each:
                    case {"id": listed, "root": str(path)} if listed == name:
                        return self._of_files(path)
                    case {"id": listed} if listed == name and software == "llama.cpp":
                        return self._of_files(str(self._get("/props").get("model_path") or ""))
        return ""

    def _of_files(self, path: str) -> str:
        """By their contents where they are on this machine, and otherwise by their path."""
        with suppress(OSError, ValueError):
            if path and self._endpoint.loopback:
                place = Path(path)
                found = sorted(place.iterdir()) if place.is_dir() else [place]
                if files := [each for each in found if each.suffix in _WEIGHT_FILES and each.is_file()]:
                    return fingerprint([digest(each) for each in files])
        return path and fingerprint(path)

    def _get(self, path: str) -> dict[str, Any]:
        import httpx2

        endpoint = self._endpoint
        credentials = f"Basic {endpoint.login}" if endpoint.login else f"Bearer {endpoint.key or 'none'}"
        endpoint.hide_keys_in_logs()
        with suppress(httpx2.HTTPError, ValueError, RecursionError):
            response = httpx2.get(
                endpoint.url.removesuffix("/v1") + path,
                params=endpoint.query,
                headers={"Authorization": credentials},
                trust_env=not endpoint.loopback,
            )
            if isinstance(found := response.raise_for_status().json(), dict):
                return found
        return {}
