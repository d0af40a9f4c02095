"""Which kind of source a config describes."""

from monitor.config import Model, SourceConfig
from monitor.sources.files import FileSource
from monitor.sources.source import Portion, Source


def source_of(model: Model, key: str, config: SourceConfig) -> Source:
    """`key` is where the model's config has it, such as `outcomes`."""
    return source_at(config, f"models.{model.name}.{key}", model.timeout)


def source_at(config: SourceConfig, place: str, timeout: int) -> Source:
    if not config.url:
        return FileSource(config, place, timeout)
    from monitor.sources.databases import DatabaseSource

    return DatabaseSource(config)


def all_of(model: Model, key: str, config: SourceConfig | None) -> Portion:
    return Portion(source_of(model, key, config).changes(known=()).files if config else ())
