import json
import re
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.errors import InputError
from monitor.prometheus.catalog import CHECKS
from monitor.prometheus.dashboards.queries import QueryScope
from monitor.prometheus.rules import rule_file, to_yaml
from tests.builders import model_config
from tests.prometheus.results import HOSTILE
from tests.servers import run

RULES = rule_file([model_config(refresh="1m")])  # so alerts wait for 2m
NAMES = [rule["alert"] for rule in RULES["groups"][0]["rules"]]
FRAUD = {"model": "m", "class": "fraud"}
RECALL = FRAUD | {"metric": "recall"}
DEAD, AMOUNT = {"model": "m", "metric": "dead_scores"}, {"model": "m", "column": "amount"}
OUTAGE = {"model": "m", "source": "outcomes", "reason": "shrunk"}
M, JOB = {"model": "m"}, {"job": "recallwatch"}

# A series is a name, its labels and its values, a minute apart.
HEALTHY = [
    ("up", {}, 1),
    ("config_reload_ok", {}, 1),
    *((name, M, 1) for name in ("source_up", "state_up", "export_ok", "audit_ok", "row_store_ok")),
    *((name, M, 0) for name in ("predictions_stale", "labels_stalled", "dropped_series", "stranded_windows")),
    ("rejected_ratio", M, 0.01),
    ("outcome_rows", M, 100),
    ("unmatched_outcome_rows", M, 5),
    ("last_success_timestamp_seconds", M, "0+60x30"),
    ("refresh_start_timestamp_seconds", M, "0+60x30"),
    ("refresh_interval_seconds", M, 60),
    ("refresh_timeout_seconds", M, 100),
    ("as_of_timestamp_seconds", M, 7200),
    ("audit_due_timestamp_seconds", M, 7000),
    ("newest_prediction_timestamp_seconds", M, 60),
    ("newest_label_timestamp_seconds", M, 120),
    *((name, RECALL, 0) for name in ("floor_breached", "drift_detected", "ceiling_breached")),
    *((name, RECALL, 0.8) for name in ("floor", "drift_limit", "ceiling")),
    *(("check_value", RECALL | {"kind": kind}, 0.4271) for kind in ("floor", "drift", "ceiling")),
    ("output_breached", DEAD, 0),
    ("input_state", AMOUNT, 2),
    ("check_unknown", RECALL | {"kind": "drift", "reason": "no_baseline"}, 1),
]

# By alert: the series that change, and then its labels and what it says. None takes a gauge away.
TROUBLES = {
    "FloorBreached": (
        [("floor_breached", RECALL, 1), ("breach_start_timestamp_seconds", RECALL | {"kind": "floor"}, 86400)],
        RECALL,
        "is under its floor. Seen: 0.427. The floor is 0.8. The evidence starts at 1970-01-02 00:00:00 +0000 UTC.",
    ),
    "DriftDetected": (
        [("drift_detected", RECALL, 1), ("breach_start_timestamp_seconds", RECALL | {"kind": "drift"}, 86400)],
        FRAUD,
        "In recall since 1970-01-02",
    ),
    "ScoresDead": (
        [
            ("output_breached", DEAD, 1),
            ("check_value", DEAD | {"kind": "output"}, 0.995),
            ("breach_start_timestamp_seconds", DEAD | {"kind": "output"}, 86400),
        ],
        DEAD,
        "get the same score, or none. Seen: 99.5% of rows. It began at 1970-01-02",
    ),
    "OutputSuspect": (
        [
            *(("output_breached", FRAUD | {"metric": metric}, 1) for metric in ("flag_rate", "estimated_recall")),
            ("breach_start_timestamp_seconds", FRAUD | {"metric": "flag_rate", "kind": "output"}, 86400),
        ],
        FRAUD,
        "Its flag_rate is too low since 1970-01-02",
    ),
    "InputBroken": (
        [
            ("input_state", AMOUNT, 3),
            ("input_broken", AMOUNT | {"change": "stuck"}, 1),
            ("input_break_start_timestamp_seconds", AMOUNT, 86400),
        ],
        AMOUNT,
        "The input amount of m has broken (stuck), at 1970-01-02",
    ),
    "DipsRecur": ([("recurring_dips", RECALL | {"pattern": "every Monday"}, 1)], RECALL, "its floor every Monday."),
    "CeilingBreached": ([("ceiling_breached", RECALL, 1)], RECALL, "Seen: 0.427. The ceiling is 0.8."),
    "FloorUnknown": (
        [("check_unknown", RECALL | {"kind": "floor", "reason": "no_cases"}, 1)],
        RECALL | {"reason": "no_cases"},
        "m: recall of class fraud cannot be compared with its floor (no_cases)",
    ),
    "SourceDown": (
        [("source_up", M, 0), ("last_success_timestamp_seconds", M, 0), ("predictions_stale", M, 1)],
        M,
        "The last success was at 1970-01-01 00:00:00",
    ),
    "SourceOutage": (
        [("source_outage", OUTAGE, 1), ("predictions_stale", M, 1), ("labels_stalled", M, 1)],
        OUTAGE,
        "The source of outcomes of m has lost over half of its unexpired rows.",
    ),
    "WindowsStranded": ([("stranded_windows", M, 3)], M, "3 of the windows of m lost their rows"),
    "RowStoreFailed": ([("row_store_ok", M, 0)], M, "row store of m cannot be used"),
    "RefreshStuck": ([("refresh_start_timestamp_seconds", M, 0)], M, "for at least 10m 0s"),
    "PredictionsStale": ([("predictions_stale", M, 1)], M, "The newest is from 1970-01-01 00:01:00"),
    "LabelsStalled": ([("labels_stalled", M, 1)], M, "The newest is from 1970-01-01 00:02:00"),
    "RowsRejected": ([("rejected_ratio", M, 0.02)], M, "2% of the newest"),
    "OutcomesUnmatched": ([("unmatched_outcome_rows", M, 6)], M, "6% of the outcomes"),
    "AuditFailed": ([("audit_ok", M, 0)], M, "audit of m was not written"),
    "AuditOverdue": ([("audit_due_timestamp_seconds", M, 0)], M, "fell due 2h 0m 0s ago"),
    "StateNotStored": ([("state_up", M, 0)], M, "could not be written"),
    "SeriesMissing": ([("export_ok", M, 0), ("dropped_series", M, 1200000)], M, "over the limit: 1200000."),
    "ModelAbsent": ([("source_up", M, None)], M, "none reports m,"),
    "DaemonDown": ([("up", {}, 0), ("source_up", M, None)], JOB, "cannot scrape 2 of"),
    "DaemonAbsent": ([("up", {}, None), ("source_up", M, None)], JOB, "no target in the job recallwatch"),
    "ReloadFailed": ([("config_reload_ok", {}, 0)], JOB, "reload failed"),
}


def selector(name, labels):
    return f"{name}{{{','.join(f'{key}={json.dumps(value)}' for key, value in labels.items())}}}"


def firing(alert, labels, severity="ticket"):
    named = {"alertname": f"Recallwatch{alert}", "alertstate": "firing", "severity": severity}
    return {"labels": selector("ALERTS", named | labels), "value": 1}


@pytest.fixture
def promtool(tmp_path):
    def test(changes, expected, rules=RULES, described=None, queries=None):
        """Two replicas export HEALTHY with these changes. `expected` holds, by time, all the alerts there are."""
        series = {
            selector(name if name == "up" else f"recallwatch_{name}", JOB | {"instance": instance} | labels): values
            for name, labels, values in HEALTHY + changes
            for instance in "ab"
        }
        case = {
            "interval": "1m",
            "input_series": [
                {"series": name, "values": values if isinstance(values, str) else f"{values}+0x30"}
                for name, values in series.items()
                if values is not None
            ],
            "promql_expr_test": [
                {"expr": "ALERTS", "eval_time": time, "exp_samples": alerts} for time, alerts in expected.items()
            ]
            + [
                {"expr": query, "eval_time": "1m", "exp_samples": [{"labels": selector("", M), "value": value}]}
                for query, value in (queries or {}).items()
            ],
            "alert_rule_test": [{"eval_time": "10m", "alertname": described}] if described else [],
        }
        (tmp_path / "rules.yml").write_text(to_yaml(rules), encoding="utf-8")
        (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": ["rules.yml"], "tests": [case]}))
        assert "SUCCESS" in run("promtool", "check", "rules", "--lint-fatal", tmp_path / "rules.yml")
        assert "SUCCESS" in run("promtool", "test", "rules", tmp_path / "test.yml")

    return test


@pytest.mark.servers
@pytest.mark.parametrize("behind", "ab")
def test_a_page_quotes_the_replica_that_sees_the_breach(promtool, behind):
    lagging = RECALL | {"instance": behind}
    changes = [
        ("floor_breached", RECALL, 1),
        ("floor_breached", lagging, 0),
        ("check_value", lagging | {"kind": "floor"}, 0.9),
    ]
    with pytest.raises(AssertionError, match=re.escape("is under its floor. Seen: 0.427. The floor is 0.8.")):
        promtool(changes, {}, described="RecallwatchFloorBreached")


@pytest.mark.servers
def test_a_floor_on_accuracy_pages_without_a_class(promtool):
    accuracy = M | {"metric": "accuracy"}
    changes = [
        ("floor_breached", accuracy, 1),
        ("floor", accuracy, 0.9),
        ("check_value", accuracy | {"kind": "floor"}, 0.8),
    ]
    promtool(changes, {"10m": [firing("FloorBreached", accuracy, "page")]})
    with pytest.raises(AssertionError, match=re.escape("m: accuracy is under its floor. Seen: 0.8. The floor is 0.9.")):
        promtool(changes, {}, described="RecallwatchFloorBreached")


@pytest.mark.servers
def test_every_alert_is_quiet_when_all_is_well(promtool):
    promtool([], {"10m": []})


@pytest.mark.servers
@pytest.mark.parametrize("name", NAMES)
def test_each_alert_fires_once_and_alone_and_says_what_was_seen(promtool, name):
    short = name.removeprefix("Recallwatch")
    changes, labels, words = TROUBLES[short]
    promtool(
        changes, {"10m": [firing(short, labels, "page" if short in ("FloorBreached", "ScoresDead") else "ticket")]}
    )
    # promtool compares whole annotations, and shows them when it was told to expect no alert.
    with pytest.raises(AssertionError, match=re.escape(words)):
        promtool(changes, {}, described=name)


@pytest.mark.servers
@pytest.mark.parametrize(("reason", "words"), [("empty", "is empty."), ("went_back", "has gone back in time")])
def test_an_outage_says_why_and_leaves_a_page_standing(promtool, reason, words):
    outage = OUTAGE | {"reason": reason}
    changes = [("source_outage", outage, 1), ("floor_breached", RECALL, 1)]
    promtool(changes, {"10m": [firing("SourceOutage", outage), firing("FloorBreached", RECALL, "page")]})
    with pytest.raises(AssertionError, match=words):
        promtool(changes, {}, described="RecallwatchSourceOutage")


@pytest.mark.servers
@pytest.mark.parametrize(
    ("changes", "data", "verdict", "state"),
    [
        ([], 0, 1, 0),
        ([("output_warning", RECALL | {"metric": "flag_rate"}, 1)], 0, 2, 0),
        ([("input_state", M | {"column": "amount"}, 1)], 0, 2, 0),
        ([("stranded_windows", M, 3), ("check_state", RECALL | {"kind": "floor"}, 2)], 4, 3, 2),
        ([("source_outage", OUTAGE, 1), ("check_state", RECALL | {"kind": "floor"}, 2)], 5, 3, 2),
        ([("source_up", M, 0)], 6, 3, 2),
    ],
)
def test_no_dashboard_is_ok_while_rows_lack(promtool, changes, data, verdict, state):
    scope = QueryScope('model="m"')
    values = {scope.data_state(): data, scope.verdict(): verdict, scope.check_state(CHECKS.state, "model"): state}
    promtool([("check_state", RECALL | {"kind": "floor"}, 0), *changes], {}, queries=values)


@pytest.mark.servers
def test_a_segment_floor_pages(promtool):
    segment = RECALL | {"version": "v2", "segment": "region", "value": "eu"}
    changes = [("segment_floor_breached", segment, 1), ("segment_floor", segment, 0.6)]
    promtool(changes, {"0m": [firing("FloorBreached", segment, "page")]})
    with pytest.raises(AssertionError, match=r"v2: recall of class fraud where region is eu .* The floor is 0\.6\."):
        promtool(changes, {}, described="RecallwatchFloorBreached")


@pytest.mark.servers
def test_a_breach_outlasts_a_restart_and_ends_with_a_fresh_result(promtool):
    changes = [
        ("up", {}, "1 0 1 1 1"),
        ("config_reload_ok", {}, "1 stale 1 1 1"),
        ("source_up", M, "1 stale 0 1 1"),
        ("floor_breached", RECALL, "1 stale _ 1 0"),
    ]
    only_the_page = {"groups": [{"name": "page", "rules": RULES["groups"][0]["rules"][:1]}]}
    page = [firing("FloorBreached", RECALL, "page")]
    promtool(changes, {"0m": page, "1m": page, "2m": page, "3m": page, "4m": []}, only_the_page)
    removed_model = [("source_up", M, "1 stale"), ("floor_breached", RECALL, "1 stale")]
    promtool(removed_model, {"0m": page, "1m": []}, only_the_page)
    promtool(removed_model[1:], {"0m": page, "1m": []}, only_the_page)


@pytest.mark.servers
def test_all_drift_of_a_class_is_one_ticket(promtool):
    changes = [("drift_detected", FRAUD | {"metric": metric}, 1) for metric in ("recall", "pr_auc", "calibration")]
    promtool(changes, {"1m": [firing("DriftDetected", FRAUD)]})


@pytest.mark.servers
def test_a_silenced_breach_raises_no_alert(promtool):
    only_version = RECALL | {"version": "v1"}
    changes = [("floor_breached", RECALL, 1), ("floor_breached", only_version, 1), ("drift_detected", RECALL, 1)]
    changes += [("check_silenced", RECALL | {"kind": kind}, 1) for kind in ("floor", "drift")]
    promtool(changes, {"1m": [firing("FloorBreached", only_version, "page")]})


@pytest.mark.servers
def test_stale_data_is_one_ticket(promtool):
    changes = [("predictions_stale", M, 1), ("check_unknown", RECALL | {"kind": "floor", "reason": "stale"}, 1)]
    promtool(changes, {"10m": [firing("PredictionsStale", M)]})


@pytest.mark.servers
def test_routing_labels_stay_text_and_severity_is_for_pages_only(promtool):
    name, team = HOSTILE, {"team": HOSTILE}
    rules = rule_file([model_config(), model_config(name=name, labels=team | {"severity": "critical"})], "{{ x")
    routed, unlisted = RECALL | {"model": name}, RECALL | {"model": "added later"}
    changes = [("floor_breached", labels, 1) for labels in (RECALL, routed, unlisted)]
    changes += [("drift_detected", routed, 1), ("source_up", {"model": name}, 1)]
    expected = [
        firing("FloorBreached", RECALL, "page"),
        firing("FloorBreached", unlisted, "page"),
        firing("FloorBreached", routed | team, "critical"),
        firing("DriftDetected", FRAUD | {"model": name} | team),
    ]
    promtool(changes, {"15m": expected}, rules)


def test_a_name_that_would_break_the_rules_is_refused():
    with pytest.raises(InputError, match=r"U\+FFFD"):
        rule_file([model_config(name="caf\ufffd")])


def test_the_daemons_alerts_carry_the_labels_that_all_models_share():
    models = [model_config(name=name, labels={"team": "risk", "tier": name}) for name in "ab"]
    assert rule_file(models)["groups"][0]["rules"][-1]["labels"] == {"team": "risk", "severity": "ticket"}


def test_every_alert_links_to_its_section_of_the_runbook():
    checkout = Path(__file__).parents[2]
    for rule in RULES["groups"][0]["rules"]:
        page, _, anchor = rule["annotations"]["runbook_url"].partition("#")
        assert f"\n## {anchor}\n" in (checkout / page).read_text(encoding="utf-8").lower()


def test_the_command_needs_no_secret_and_has_two_forms(tmp_path):
    (tmp_path / "config.yml").write_text(
        "runbook_url: https://wiki.example/runbook\n"
        "models: {m: {predictions: {url: '${UNSET_URL}', table: t, time: ts, predicted: p, label: y}}}"
    )

    def printed(*flags):
        done = CliRunner().invoke(build_app(), ["rules", str(tmp_path / "config.yml"), "--job", "ml", *flags])
        return yaml.safe_load(done.stdout)

    plain, resource = printed(), printed("--format", "prometheus-rule")
    assert (resource["kind"], resource["spec"]) == ("PrometheusRule", plain)
    absent = plain["groups"][0]["rules"][-2]
    assert absent["expr"] == 'absent(up{job="ml"})'
    assert absent["annotations"]["runbook_url"] == "https://wiki.example/runbook#recallwatchdaemonabsent"
