"""Where an endpoint is, and how to ask it. The key itself is never a setting."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from gym_core.contracts.settings import Settings
from gym_core.errors import InputError

USUAL_KEY = "GYM_CORE_API_KEY"


class EndpointSettings(Settings):
    url: str = Field(description="As in http://localhost:8000/v1.")
    model: str = Field(min_length=1, description="Its name on the endpoint.")
    api_key_env: str | None = Field(None, description="The variable that holds the key.")
    concurrency: int = Field(8, ge=1, le=4096, description="Requests in flight.")
    timeout: float = Field(600.0, gt=0, le=86_400, description="Seconds for one whole try.")
    retries: int = Field(5, ge=0, le=100, description="Further tries.")
    body: dict[str, Any] = Field(
        default_factory=dict, description="Fields for each request; null removes one."
    )
    opens_think: bool = Field(
        False, description="Its chat template opens the reasoning, and it sends that as content."
    )

    # These messages never repeat the value, which may be a key given in the wrong place.
    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        try:
            parts = urlsplit(url.strip())
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound or not url.strip().isprintable():
            raise ValueError("should be like http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError(f"may hold no password or query; put the key in ${USUAL_KEY}")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(path=path or ("" if parts.path.strip("/") else "/v1")).geturl()

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("is the name of an environment variable, in capitals, and not the key")
        return name

    @staticmethod
    def may_change(key: tuple[str | int, ...]) -> bool:
        """Whether a resumed run may have another value here: how it is reached, and not who."""
        return bool(key) and key[0] not in ("model", "body", "opens_think")

    def key(self) -> str:
        """Return the API key, or nothing. Another service's variable is read only if named."""
        name = self.api_key_env or USUAL_KEY
        key = os.environ.get(name, "").strip()
        if self.api_key_env and not key:
            raise InputError(f"the environment variable {name} is not set")
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(f"the key in {name} has a space, or a character that is not ASCII")
        return key
