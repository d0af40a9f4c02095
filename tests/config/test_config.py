import re

import pytest

from monitor import limits
from monitor.config import load_config
from monitor.config.definition import settings, shape
from monitor.errors import InputError, redact
from monitor.windows import DAY, rfc3339

VALID = """\
models:
  fraud:
    predictions: {path: logs/*.parquet, id: txn, time: at, score: p}
    outcomes: {url: "postgresql://reader@db/cases", table: verdicts, id: txn, label: verdict}
    classes: [legit, fraud]
    positive: fraud
    threshold: 0.31
    window: 1d
    timezone: Europe/Paris
    labels_complete_after: 45d
    baseline: {from: 2026-01-01, to: 2026-02-01}
    floors:
      fraud: {recall: 0.80}
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8", **options):
        (tmp_path / "c.yml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "c.yml", **options)

    return write_and_load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_in_the_models_zone_and_the_configs_folder(load, tmp_path, encoding):
    config = load(VALID.replace("\n", "\r\n"), encoding)
    model = config.models["fraud"]
    assert (config.state, model.predictions.path) == (str(tmp_path / "state"), str(tmp_path / "logs/*.parquet"))
    assert rfc3339(model.baseline.start) == "2025-12-31T23:00:00Z"
    assert (model.name, model.labels_complete_after, str(config.listen)) == ("fraud", 45 * DAY, "127.0.0.1:21937")


@pytest.mark.parametrize("name", ["no", "010", "NA", "欺诈", "null", "12:30"])
def test_class_names_stay_text(load, name):
    model = load(VALID.replace("fraud", name).replace(f"  {name}:\n", "  m:\n", 1)).models["m"]
    assert (model.classes[1], model.positive, list(model.floors)) == (name, name, [name])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window:", "windw:", "c.yml:8: models.fraud.windw: Unknown key. Did you mean 'window'?"),
        ("time: at", "tme: at", "c.yml:3: models.fraud.predictions.tme: Unknown key. Did you mean 'time'?"),
        ("to: 2026", "too: 2026", "c.yml:11: models.fraud.baseline.too: Unknown key. Did you mean 'to'?"),
        ("window: 1d", "threshold: 0.5", "c.yml:8: 'threshold' is repeated; it is also on line 7. Keep one."),
        ("recall:", "recal:", "c.yml:13: models.fraud.floors.fraud.recal: Unknown metric. Did you mean 'recall'?"),
        ("0.80", "80", "80 is not between 0 and 1. For a percentage, write 0.8 or 80%."),
        ("0.31", "0,31", "c.yml:7: models.fraud.threshold.0.value: '0,31' is not a number."),
        ("0.31", "[{value: 0.3}, {value: 0.4}]", "List thresholds oldest first"),
        ("      fraud:", "      frad:", "'frad' is not one of the model's classes. Did you mean 'fraud'?"),
        ("    positive: fraud\n", "", "Say which class `score` is the score of, such as `positive: fraud`."),
        ("    threshold: 0.31\n", "", "`threshold` is required with `score`"),
        ("    labels_complete_after: 45d\n", "", "`labels_complete_after` is required with `outcomes`"),
        ("45d", "45", "'45' is not a duration."),
        ("window: 1d", "window: 7m", "'7m' does not fit the clock."),
        ("window: 1d", "window:", "c.yml:8: models.fraud.window: This key has no value."),
        ("Europe/Paris", "Europe/Pari", "is not a time zone. Did you mean 'Europe/Paris'?"),
        ("2026-02-01", "2025-02-01", "`to` must be later than `from`."),
        ("id: txn, time", "time", "To be joined, `predictions` needs an `id`"),
        ("table: verdicts, ", "", "With `url`, give either `table` or `query`."),
        ("[legit, fraud]", "[fraud, fraud]", "'fraud' is listed twice."),
        ("reader", "${NOT_SET_ANYWHERE}", "c.yml:4: the environment variable NOT_SET_ANYWHERE is not set."),
        ("window: ", "window:\u00a0", "c.yml:8: this is not valid YAML: could not find expected ':'. Replace the no-b"),
        ("    window", "\twindow", "c.yml:8: this is not valid YAML"),
        ("1d", "[" * 30 + "]" * 30, "a config may nest up to 20 levels deep."),
        ("1d", "&loop [*loop]", "a config may nest up to 20 levels deep."),
        ("1d", "1d #" + "." * limits.CONFIG_BYTES, "a config may hold up to 2,000,000 bytes."),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(VALID.replace(old, new))


def test_aliases_cannot_blow_a_config_up(load):
    levels = [f"x-{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, 12)]
    with pytest.raises(InputError, match="aliases expanded"):
        load("\n".join(["x-0: &a0 a", *levels, VALID]))


def test_models_may_share_keys_through_an_anchor(load):
    config = load(VALID.replace("  fraud:\n", "  fraud: &common\n", 1) + "  hourly: {<<: *common, window: 1h}\n")
    assert [(name, str(model.window)) for name, model in config.models.items()] == [("fraud", "1d"), ("hourly", "1h")]


@pytest.mark.parametrize(
    ("url", "value"),
    [
        ("postgresql://reader:${SECRET}@db/cases", "p@ss#w%rd"),
        ("${SECRET}", "postgresql://reader:p@ss#w%rd@db/cases"),
        ("${SECRET}", "postgresql://reader:p%40ss%23w%25rd@db/cases"),
    ],
)
def test_a_password_may_hold_anything_and_is_never_shown(load, monkeypatch, url, value):
    monkeypatch.setenv("SECRET", value)
    config = load(VALID.replace("postgresql://reader@db/cases", url))
    model = config.models["fraud"]
    assert model.outcomes.url == "postgresql://reader:p%40ss%23w%25rd@db/cases"
    shown = redact(f"p@ss#w%rd {model.outcomes.url}") + f"{config!r} {settings(model)} {shape(model)}"
    assert not re.search("p@ss|p%40ss", shown)


def test_rules_can_be_made_without_the_secrets(load):
    text = VALID.replace("postgresql://reader@db/cases", "${NOT_SET_ANYWHERE}")
    assert list(load(text, needs_environment=False).models) == ["fraud"]
