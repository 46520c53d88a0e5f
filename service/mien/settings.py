"""Every setting. Each is also a MIEN_* environment variable."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mien.core.errors import BadInput
from mien.core.limits import Limits

MAX_DEFAULT_THREADS = 8


def usable_cores() -> int:
    """ONNX Runtime would count the host's cores, whatever the container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quota_file = Path("/sys/fs/cgroup/cpu.max")
    if quota_file.exists():
        quota, period = quota_file.read_text().split()
        cores = cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))
    return min(cores, MAX_DEFAULT_THREADS)


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="MIEN_", env_ignore_empty=True)

    data: Path = Field(default_factory=lambda: user_data_path("mien"))
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8000
    url: str | None = None  # where the command line finds the service
    api_key: SecretStr | None = None
    database_url: SecretStr | None = None
    threads: PositiveInt = Field(default_factory=usable_cores)
    heavy_memory_bytes: PositiveInt = 900 * 10**6  # that all heavy requests share
    upload_timeout_seconds: PositiveFloat = 30  # without a byte
    stranger_rate: Annotated[float, Field(gt=0, lt=0.5)] = 0.01
    query_role_top_k: Annotated[int, Field(ge=10)] = 10  # at least a query's default
    exact_search_limit: Annotated[int, Field(ge=1000)] = 50_000
    retention_days: PositiveFloat | None = None
    identify_result_hours: PositiveFloat = 24
    train: bool = True  # take ilgaco jobs here, if torch is installed
    ilgaco_memory: PositiveInt = 5000
    ilgaco_steps: PositiveInt = 600

    @property
    def key_file(self) -> Path:
        return self.data / "api-key"

    def known_key(self) -> str | None:
        """MIEN_API_KEY, or else the key that the first start saved."""
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        return self.key_file.read_text("utf-8-sig").strip() if self.key_file.exists() else None

    @property
    def service_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


def load_settings(**options: Any) -> Settings:
    """Options that were given win over the environment."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (
            f"MIEN_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        )
        raise BadInput("; ".join(faults)) from None
