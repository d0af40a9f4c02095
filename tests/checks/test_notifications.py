from monitor.checks.notifications import alerts_of, notified
from monitor.results import Incident
from tests.builders import model_config
from tests.prometheus.results import version

MODEL, EU = model_config(), ("region", "eu")


def incident(raised, cleared=None, last_alarm=None, **fields):
    subject = {"kind": "floor", "class_name": "1", "metric": "recall", "limit": 0.8, "message": ""} | fields
    return Incident(**subject, since=raised, raised=raised, last_alarm=last_alarm or raised, cleared=cleared)


def told(*incidents, **by_version):
    versions = [version(incidents=incidents), *(version(name, incidents=own) for name, own in by_version.items())]
    return [(one.version, one.incident.kind, one.incident.segment) for one in notified(MODEL, versions)]


def test_a_segment_speaks_if_it_fell_first():
    assert told(incident(1), incident(2, segment=EU)) == [(None, "floor", None)]
    assert told(incident(2), incident(1, segment=EU)) == [(None, "floor", EU), (None, "floor", None)]


def test_a_silenced_breach_speaks_up_at_its_next_alarm():
    assert told(incident(1, 5), incident(2, last_alarm=4, segment=EU)) == []
    assert told(incident(1, 5), incident(2, last_alarm=6, segment=EU)) == [(None, "floor", EU)]


def test_a_breach_that_is_itself_silent_hides_no_new_fault():
    assert told(incident(2), incident(8, segment=EU), v1=[incident(1, 5)]) == [(None, "floor", EU)]
    assert told(incident(2), incident(8, kind="drift"), v1=[incident(1, 5)]) == [(None, "drift", None)]


def test_two_versions_are_two_pages_but_one_ticket():
    assert len(told(a=[incident(1)], b=[incident(2)])) == 2
    assert told(a=[incident(1, kind="drift")], b=[incident(2, kind="drift")]) == [("a", "drift", None)]


def test_drift_that_overlaps_is_one_ticket_which_yields_to_a_page():
    drifts = incident(1, 6, kind="drift"), incident(4, 20, 9, kind="drift", metric="pr_auc")
    alerts = alerts_of(MODEL, [version(incidents=(*drifts, incident(8, 12)))])
    assert [(one.incident.kind, one.incident.raised, one.incident.cleared) for one in alerts] == [
        ("drift", 1, 8),
        ("floor", 8, 12),
    ]
