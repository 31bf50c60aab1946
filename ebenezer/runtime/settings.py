"""Settings, from the environment and `.env`."""

import os
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ebenezer.runtime.faults import CannotStart

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SECRET_PREFIX = "EBENEZER_SECRET_"


def host_and_port(address: str) -> tuple[str, int]:
    """Split `HOST:PORT`. No host means every interface."""
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16):
        raise ValueError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:8080")
    return host.strip("[]") or "0.0.0.0", int(port)


def _address(address: str) -> str:
    host_and_port(address)
    return address


def _url(*schemes: str) -> AfterValidator:
    def check(value: Any) -> Any:
        url = value.get_secret_value() if isinstance(value, SecretStr) else value
        if urlsplit(url).scheme not in schemes:
            raise ValueError("must start with " + " or ".join(f"{scheme}://" for scheme in schemes))
        return value

    return AfterValidator(check)


def _named_secrets() -> dict[str, SecretStr]:
    variables = dotenv_values(".env") | os.environ
    return {k: SecretStr(v) for k, v in variables.items() if k.startswith(SECRET_PREFIX) and v}


Address = Annotated[str, AfterValidator(_address)]
WebUrl = Annotated[str, _url("http", "https"), AfterValidator(lambda url: url.rstrip("/"))]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="EBENEZER_",
        env_file=".env",
        env_ignore_empty=True,
        extra="ignore",
        validate_by_name=True,
        hide_input_in_errors=True,
    )

    database_url: Annotated[SecretStr, _url("postgresql", "postgres")] | None = None
    broker_url: Annotated[SecretStr, _url("amqp", "amqps")] | None = None
    database_pool: int = Field(default=6, ge=1)
    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: user_data_path("ebenezer")
    )
    addr: Address = "127.0.0.1:8080"
    ops_addr: Address | None = None
    public_url: WebUrl | None = None
    owner_token: SecretStr | None = None
    demo: bool = False

    scheduler: bool = True
    resume: bool = False
    tz: str | None = Field(default=None, validation_alias="TZ")
    history_days: int = Field(default=90, ge=1, le=36_500)
    no_service_seconds: float = Field(default=300, gt=0, le=1e6)
    fresh_wait_seconds: float = Field(default=1800, ge=0, le=1e6)
    retry_seconds: float = Field(default=5, ge=0, le=1e6)
    claim_seconds: float = Field(default=10, ge=2, le=3600)
    grace_seconds: float = Field(default=25, ge=0)

    sources_url: WebUrl | None = None
    backfill_days: int = Field(default=31, ge=1, le=3660)
    coingecko_key: SecretStr | None = None
    ai_url: WebUrl = "https://openrouter.ai/api/v1"
    ai_key: SecretStr | None = None
    ai_model: str | None = None
    ai_calls: int = Field(default=8, ge=1, le=1000)
    smtp_url: Annotated[SecretStr, _url("smtp", "smtps")] | None = None
    mail_from: str | None = None
    smtp_seconds: float = Field(default=60, gt=0, le=600)
    # Whoever knows a public topic's name can read it, so the address is a secret too.
    ntfy_url: Annotated[SecretStr, _url("http", "https")] | None = None
    ntfy_token: SecretStr | None = None
    named_secrets: dict[str, SecretStr] = Field(default_factory=_named_secrets)

    def secrets(self) -> list[str]:
        """Every value that must stay out of logs and step messages, longest first."""
        held = [value for _, value in self if isinstance(value, SecretStr)] + [*self.named_secrets.values()]
        values = {secret.get_secret_value() for secret in held}
        for url in (self.database_url, self.broker_url, self.smtp_url):
            if url and (password := urlsplit(url.get_secret_value()).password):
                values |= {password, unquote(password)}
        # Hiding a very short one would garble ordinary words, and give it away by doing so.
        return sorted((value for value in values if len(value) >= 6), key=len, reverse=True)


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problems = (
            f"EBENEZER_{str(problem['loc'][0]).upper()}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        )
        raise CannotStart("; ".join(problems)) from None
