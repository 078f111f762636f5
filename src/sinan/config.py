"""Typed settings. Flags beat the environment, which beats the file."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from sinan.errors import SetupError

PREFIX = "SINAN_"
_NOT_SETTINGS = ("SINAN_TEST_", "SINAN_SERVICE_", "SINAN_PORT_")
# What Kubernetes sets for each service in the namespace, such as one named sinan or sinan-db.
_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST=|SERVICE_PORT(_\w+)?=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)"
)
# They tell a command where its server is, and may share a shell with the server.
_OF_COMMANDS = ("SINAN_URL", "SINAN_KEY", "SINAN_WORKSPACE", "SINAN_PEER", "SINAN_AUDIENCE")


def _fits_a_header(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not text or not text.isascii() or not text.isprintable() or " " in text:
        raise ValueError("a key is printable ASCII with no spaces")
    return SecretStr(text)


Key = Annotated[SecretStr, AfterValidator(_fits_a_header)]


def _postgres_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    if not re.match(r"postgres(ql)?(\+\w+)?://", text):
        raise ValueError("it must begin with postgresql://. For SQLite, set data_dir instead")
    return SecretStr(text)


PostgresUrl = Annotated[SecretStr, AfterValidator(_postgres_url)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        blank = {name for name in cls.model_fields if values.get(name) is None}
        return {name: value for name, value in values.items() if name not in blank}


class HonchoSettings(Section):
    url: HttpUrl | None = None
    api_key: Key | None = None
    timeout_seconds: float = Field(30, gt=0, le=3600)
    chat_timeout_seconds: float = Field(300, gt=0, le=3600)


class ModelSettings(Section):
    enabled: bool | None = None
    embedder: str = Field("ibm-granite/granite-embedding-97m-multilingual-r2", min_length=1)
    embedder_url: HttpUrl | None = None
    embedder_api_key: Key | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    entailment: bool = True
    entailer: str = Field("MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7", min_length=1)
    threads: int = Field(1, ge=1, le=64)
    cache_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: platformdirs.user_cache_path("sinan", appauthor=False) / "models"
    )


class LlmSettings(Section):
    url: HttpUrl | None = None
    model: str | None = None
    api_key: Key | None = None
    verify_seconds: float = Field(8, gt=0, le=60)
    timeout_seconds: float = Field(60, gt=0, le=3600)
    daily_tokens: int = Field(1_000_000, ge=1)
    learn_after_seconds: float = Field(60, ge=0, le=3600)

    @model_validator(mode="after")
    def _names_its_model(self) -> Self:
        if self.url and not self.model:
            raise ValueError("llm.url needs llm.model (SINAN_LLM__MODEL)")
        return self


class EventSettings(Section):
    retention_days: float = Field(30, gt=0, le=3650)
    kept_for_a_peer: int = Field(100_000, ge=1)


def _listed(value: object) -> object:
    """A variable holds a list as `a, b` or as JSON."""
    if not isinstance(value, str):
        return value
    is_json = re.match(r'\s*\[\s*["\]]', value)  # not an IPv6 address
    return json.loads(value) if is_json else value.replace(",", " ").split()


def _host(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?", text):
        raise ValueError("give a host or host:port, with no scheme, path or wildcard")
    return text.lower()


class WebhookSettings(Section):
    allowed_hosts: Annotated[
        tuple[Annotated[str, AfterValidator(_host)], ...], NoDecode, BeforeValidator(_listed)
    ] = ()
    timeout_seconds: float = Field(10, gt=0, le=300)
    attempts: int = Field(15, ge=1, le=100)
    first_retry_seconds: float = Field(1, gt=0, le=3600)


def _origin(text: str) -> str:
    """As a browser sends it."""
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(
        r"\*|[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", origin
    ):
        raise ValueError("give an origin such as https://app.example.com, with no path, or * alone")
    return re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", origin)


class CorsSettings(Section):
    origins: Annotated[
        tuple[Annotated[str, AfterValidator(_origin)], ...], NoDecode, BeforeValidator(_listed)
    ] = ()


class AuditSettings(Section):
    served_days: float = Field(90, gt=0, le=36_500)


class LimitSettings(Section):
    body_bytes: int = Field(16 * 2**20, ge=1024)
    requests_per_second: float = Field(1000, gt=0, le=1e9)
    streams_for_a_peer: int = Field(256, ge=1)
    open_requests: int = Field(4096, ge=8)
    open_body_bytes: int = Field(256 * 2**20, ge=1024)
    queue_seconds: float = Field(10, gt=0, le=3600)
    body_seconds: float = Field(30, gt=0, le=3600)
    connections: int = Field(10_000, ge=1, le=1_000_000)
    stalled_seconds: float = Field(30, gt=0, le=3600)


class Settings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8700, ge=0, le=65535)
    workers: int = Field(1, ge=1, le=64)
    data_dir: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: platformdirs.user_data_path("sinan", appauthor=False)
    )
    database_url: PostgresUrl | None = None
    database_direct_url: PostgresUrl | None = None
    database_pool_size: int = Field(30, ge=2, le=1000)
    database_schema: str = Field("sinan", pattern=r"^[a-z_][a-z0-9_]{0,62}$")
    admin_key: Key | None = None
    metrics_key: Key | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["json", "text"] | None = None
    honcho: HonchoSettings = HonchoSettings()
    models: ModelSettings = ModelSettings()
    llm: LlmSettings = LlmSettings()
    events: EventSettings = EventSettings()
    webhooks: WebhookSettings = WebhookSettings()
    cors: CorsSettings = CorsSettings()
    audit: AuditSettings = AuditSettings()
    limits: LimitSettings = LimitSettings()


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True
    )


def setting_names(section: type[BaseModel] = Settings) -> Iterator[str]:
    """Every setting, as `honcho.url`."""
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from (f"{name}.{inner}" for inner in setting_names(type(field.default)))
        else:
            yield name


def variable_name(setting: str) -> str:
    return PREFIX + setting.replace(".", "__").upper()


def load_settings(file: Path | None = None, **flags: object) -> Settings:
    """Raises SetupError, naming the setting, for one that is unknown or has a bad value."""
    _refuse_unknown_variables()
    values = _read_file(file) if file else {}
    variables = EnvSettingsSource(_Environment)()
    if _SERVICE_LINK.match(f"{PREFIX}PORT={variables.get('port')}"):
        del variables["port"]
    values = _merge(values, variables)
    values = _merge(values, {name: flag for name, flag in flags.items() if flag is not None})
    if values.get("database_direct_url") and not values.get("database_url"):
        raise SetupError("Setting database_direct_url needs database_url (SINAN_DATABASE_URL).")
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden":
                problems.append(_unknown(name, list(setting_names())))
            else:
                variable = variable_name(re.sub(r"\.\d+$", "", name))  # of an item, its list's
                problems.append(f"Setting {name} ({variable}): {problem['msg']}.")
        raise SetupError("\n".join(problems)) from None


def _refuse_unknown_variables() -> None:
    known = [*map(variable_name, setting_names()), *_OF_COMMANDS]
    for variable, value in os.environ.items():
        name = variable.upper()
        if name.startswith(_NOT_SETTINGS) or _SERVICE_LINK.match(f"{name}={value}"):
            continue
        if name.startswith(PREFIX) and name not in known:
            raise SetupError(_unknown(variable, known))


def _unknown(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.7)
    return f"Unknown setting {name}." + (f" Did you mean {close[0]}?" if close else "")


class _Loader(yaml.BaseLoader):
    """Leaves values as text for the settings to type, so a key of `0123` keeps its digits."""

    def construct_scalar(self, node: Any) -> Any:
        blank = node.style is None and node.value in ("", "~", "null")
        return None if blank else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_file(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            values = yaml.load(stream, _Loader)
    except OSError as error:
        raise SetupError(f"Cannot read {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise SetupError(f"{file} is not valid YAML: {error}") from None
    if values is not None and not isinstance(values, dict):
        raise SetupError(f"{file} must hold settings as `name: value`, one to a line.")
    return values or {}


def _merge(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(weak)
    for name, value in strong.items():
        both_sections = isinstance(value, dict) and isinstance(weak.get(name), dict)
        merged[name] = _merge(weak[name], value) if both_sections else value
    return merged
