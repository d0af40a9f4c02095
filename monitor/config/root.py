"""The top level of a config."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from monitor.config.model import Model
from monitor.config.urls import normalise_url
from monitor.config.values import Address, Listen, Location, Misfit, Name, Secret, Section, WebAddress
from monitor.config.written import WrittenConfig
from monitor.errors import InputError

DEFAULT_ADDRESS = Address("127.0.0.1", 21937)


def _from_environment(name: str, **documentation: Any) -> Any:
    """A default that a deployment can give without editing its user's config."""
    return Field(default_factory=lambda: os.environ.get(name) or None, validate_default=True, **documentation)


class Tls(Section):
    cert: Location = Field(description="The PEM file with the certificate, followed by its chain.")
    key: Location = Field(description="The PEM file with the private key.")


class Auth(Section):
    bearer_token: Secret | None = Field(
        default=None,
        repr=False,
        description="The token that Prometheus sends and that people sign in with.",
        examples=["${file:token}"],
    )
    username: Name | None = Field(
        default=None, description="The user name for HTTP basic authentication, in place of a token."
    )
    password: Secret | None = Field(default=None, repr=False, description="The password that goes with `username`.")

    @model_validator(mode="after")
    def _has_one_scheme(self) -> Self:
        if (self.username is None) != (self.password is None) or (self.bearer_token is None) == (self.username is None):
            raise Misfit("Give either `bearer_token`, or `username` and `password`.")
        return self


class Settings(Section):
    """What holds for the whole daemon."""

    state: Location = Field(
        default="state",
        validate_default=True,
        repr=False,
        description="Where the daemon keeps its results: a folder for a SQLite file, or a `postgresql://` URL.",
    )
    row_store: Location = Field(
        default=None,
        validate_default=True,
        description="The local folder in which the daemon keeps the rows that it has read. By default it is `rows` in "
        "the state folder, or beside the config if `state` is a URL.",
    )
    listen: Listen = Field(
        default=DEFAULT_ADDRESS,
        description="The address at which the daemon serves its gauges and its status page.",
        examples=["'[::]:21937'"],
    )
    log_format: Literal["text", "json"] = Field(default="text", description="How the daemon writes its log.")
    tls: Tls | None = Field(default=None, description="Makes the daemon serve HTTPS.")
    auth: Auth | None = Field(default=None, description="Makes the daemon ask for a token or a password.")
    external_url: WebAddress | None = _from_environment(
        "RECALLWATCH_EXTERNAL_URL",
        description="The address at which people open the status page. Alerts and dashboards link to it. By default "
        "it is `$RECALLWATCH_EXTERNAL_URL`, or else it follows from `listen`.",
        examples=["https://monitoring.example.com/recallwatch/"],
    )
    command_prefix: Name | None = _from_environment(
        "RECALLWATCH_COMMAND_PREFIX",
        description="Text to put before the commands that alerts and the status page suggest, so that they run where "
        "the config is. By default it is `$RECALLWATCH_COMMAND_PREFIX`.",
        examples=["kubectl exec recallwatch-0 --"],
    )
    runbook_url: Name | None = Field(
        default=None,
        description="The runbook that alerts link to. By default the daemon serves it, so set this to a copy if you "
        "want to read it while the daemon is down.",
    )

    @field_validator("state")
    @classmethod
    def _is_a_folder_or_postgresql(cls, state: str) -> str:
        state = normalise_url(state)
        if "://" in state and not state.startswith(("postgresql://", "postgresql+", "postgres://")):
            raise ValueError("The state is a folder or a postgresql:// URL.")
        return state

    @field_validator("row_store", mode="before")
    @classmethod
    def _defaults_to_the_state_folder(cls, folder: Any, info: ValidationInfo) -> Any:
        if isinstance(folder, str) and "://" in folder:
            raise ValueError("The row store is a folder on a local disk.")
        state = info.data.get("state", "")
        return folder or ("rows" if "://" in state else f"{state}/rows")


@dataclass(frozen=True)
class BrokenModel:
    """A model whose part of the config cannot be used."""

    name: str
    error: InputError


class Config(Settings):
    """Put together from parts that were each validated. `models` holds those that can be used."""

    models: dict[str, Model] = Field(description="The models to watch, each under its name.")
    _broken: dict[str, BrokenModel]
    _written: WrittenConfig

    @classmethod
    def of(cls, settings: Settings, entries: Mapping[str, Model | BrokenModel], written: WrittenConfig) -> Self:
        models = {name: entry for name, entry in entries.items() if isinstance(entry, Model)}
        config = cls.model_construct(**dict(settings), models=models)
        config._broken = {name: entry for name, entry in entries.items() if isinstance(entry, BrokenModel)}
        config._written = written
        return config

    @property
    def broken(self) -> dict[str, BrokenModel]:
        return self._broken

    @property
    def written(self) -> WrittenConfig:
        return self._written
