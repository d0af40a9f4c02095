import numpy as np
import pandas as pd
import pytest

from monitor.analysis import compare, explain, threshold
from monitor.analysis.finding import Scope
from monitor.analysis.inquiry import Inquiry
from monitor.errors import InputError
from monitor.refresh.evaluation import evaluate
from monitor.refresh.refresher import Refresher
from monitor.windows import DAY
from tests.builders import START, model_config
from tests.engines.comparing import assert_same_results
from tests.oracle import assert_same, evaluated
from tests.shapes.logs import TAGS, Maker

SCORES = {tag: f"p_{tag}" for tag in TAGS}


def posts(tmp_path, label, **columns):
    """Every post is flagged as spam alone."""
    count = len(next(iter(columns.values())))
    rows = {"ts": ["2026-01-01 10:00"] * count, "p_spam": 0.9, "p_abuse": 0.1, "p_scam": 0.1}
    pd.DataFrame(rows | columns).to_csv(tmp_path / "posts.csv", index=False)
    predictions = {"path": "posts.csv", "time": "ts", "scores": SCORES, "label": label}
    return evaluated(model_config(tmp_path, multi_label=True, predictions=predictions))


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        ("['spam', 'scam']", [1, 0, 1]),
        ('["SPAM ", "spam", "holiday"]', [1, 0, 0]),
        ("abuse;scam", [0, 1, 1]),
        ("[]", [0, 0, 0]),
        ("none", [0, 0, 0]),
        ("[0, 1, 0]", [0, 1, 0]),
        ("[1. 0. 1.]", [1, 0, 1]),
        ("[True, False, False]", [1, 0, 0]),
    ],
)
def test_a_list_of_labels_in_any_spelling(tmp_path, text, cases):
    [window] = posts(tmp_path, "tags", tags=[text])["windows"]
    assert window["labeled"] == 1
    assert [window["classes"][tag]["support"] for tag in TAGS] == cases


def test_no_value_is_unlabelled_and_an_unclear_list_is_rejected(tmp_path):
    found = posts(tmp_path, "tags", tags=["spam", "", "NA", "\\N", "[2]", "[0, 1]", '["spam", "ab'])
    assert (found["windows"][0]["rows"], found["windows"][0]["labeled"]) == (7, 1)
    assert found["rejected"] == {"bad_label": 3}


def test_each_class_goes_by_the_rows_that_are_labelled_for_it(tmp_path):
    found = posts(
        tmp_path,
        {tag: tag for tag in TAGS},
        spam=["1", "yes", "0", "False", "2"],
        abuse=["1.0", "", "0", "NA", "0"],
        scam=[""] * 5,
    )
    [window] = found["windows"]
    assert window["confusion"]["spam"] == {"spam": 2, "not spam": 0}
    assert window["confusion"]["not spam"] == {"spam": 2, "not spam": 0}
    assert window["confusion"]["not abuse"] == {"abuse": 0, "not abuse": 1}
    assert (window["classes"]["abuse"]["prevalence"], window["classes"]["scam"]["recall"]) == (0.5, None)
    assert found["rejected"] == {"bad_label": 1} and not window["final"]


def with_late_outcomes(tmp_path, log, ids, **settings):
    """Only posts with a tag are reported. Every tenth is first reported wrongly."""
    written = log.write(tmp_path)
    rows = pd.read_parquet(tmp_path / "rows.parquet").assign(id=ids)
    rows.drop(columns="tags").to_parquet(tmp_path / "rows.parquet")
    tagged = rows[rows.tags.map(len) > 0]
    right = tagged.assign(known=tagged.ts + pd.Timedelta(days=1))
    wrong = tagged[::10].assign(known=tagged.ts[::10], tags=[TAGS] * len(tagged[::10]))
    pd.concat([right, wrong])[["id", "tags", "known"]].to_parquet(tmp_path / "reports.parquet")
    written["predictions"].pop("label")
    outcomes = {"path": "reports.parquet", "id": "id", "label": "tags", "time": "known"}
    return model_config(tmp_path, **written, outcomes=outcomes, labels_complete_after="2d", **settings)


@pytest.mark.parametrize("spelled", [int, "post-{}".format])
def test_late_labels_join_and_unreported_posts_have_no_class(tmp_path, spelled):
    log = Maker(days=8).make("multi_label")
    model = with_late_outcomes(tmp_path, log, list(map(spelled, range(len(log.day)))), unlabeled_as="none")
    final = [window for window in evaluated(model)["windows"] if window["final"]]
    assert len(final) == 6
    for day, window in enumerate(final):
        assert_same(window, log.expected(TAGS, log.day == day))
    now = START + 20 * DAY
    assert_same_results(Refresher(model, row_store=tmp_path / "store").refresh(now), Refresher(model).refresh(now))


def test_reports_alone_cannot_vouch_for_precision(tmp_path):
    log = Maker().make("multi_label")
    log.settings["floors"] = {"abuse": {"precision": 0.5}}
    model = with_late_outcomes(tmp_path, log, range(len(log.day)))
    [check] = [check for check in evaluated(model, "2026-02-11")["checks"] if check["kind"] == "floor"]
    assert (check["state"], check["reason"]) == ("unknown", "only_tagged_labeled")


def test_a_test_set_is_a_baseline_for_every_class(tmp_path):
    tested = Maker(days=1, rows=3000, seed=1).make("multi_label")
    tested.write(tmp_path, name="test.parquet")
    model = Maker(days=3).make("multi_label").model(tmp_path, baseline={"path": "test.parquet"})
    expected = tested.expected(TAGS, slice(None))
    assert_same(evaluated(model)["baseline"], expected)
    finding = Inquiry.of(model, START + 3 * DAY, Scope(class_name="scam")).answer(compare.analyse)
    recall = next(row for row in finding.data["differences"] if row["metric"] == "recall")
    assert recall["before"] == pytest.approx(expected["classes"]["scam"]["recall"])


def test_the_most_classes_that_fit(tmp_path):
    random, names = np.random.default_rng(0), [f"t{index}" for index in range(39)]
    truth, scores = random.random((300, 39)) < 0.3, random.random((300, 39))
    rows = {"ts": "2026-01-01", "tags": [list(np.array(names)[row]) for row in truth], "proba": scores.tolist()}
    pd.DataFrame(rows).to_parquet(tmp_path / "rows.parquet")
    predictions = {"path": "rows.parquet", "time": "ts", "scores": "proba", "label": "tags"}
    [window] = evaluated(model_config(tmp_path, multi_label=True, classes=names, predictions=predictions))["windows"]
    recall = (truth & (scores >= 0.5)).sum(axis=0) / truth.sum(axis=0)
    assert [window["classes"][name]["recall"] for name in names] == pytest.approx(recall)


def test_an_analysis_takes_the_class_in_breach_unless_asked(tmp_path):
    model, now = Maker(drop=30).make("multi_label").model(tmp_path), START + 40 * DAY
    assert Inquiry.of(model, now, Scope()).answer(explain.analyse).class_name == "abuse"
    timid = Maker().make("multi_label").model(tmp_path, threshold=0.99)
    advised = Inquiry.of(timid, now, Scope(class_name="scam")).answer(threshold.analyse)
    assert advised.class_name == "scam" and "class: scam" in advised.config


def test_compare_looks_at_every_class(tmp_path):
    model = Maker(drop=30).make("multi_label").model(tmp_path, floors={"spam": {"recall": 0.5}})
    finding = Inquiry.of(model, START + 40 * DAY, Scope()).answer(compare.analyse)
    assert (finding.status, finding.class_name) == ("act", "abuse")
    assert "All 3 classes were compared. Worse: abuse." in finding.notes[-1]


def test_labels_that_are_no_class_are_named(tmp_path):
    posts(tmp_path, "tags", tags=["spam", "pending", "pending", "spam abuse", "none", "NA", "[0, 1, 0]"])
    said = []
    predictions = {"path": "posts.csv", "time": "ts", "scores": SCORES, "label": "tags"}
    evaluate(model_config(tmp_path, multi_label=True, predictions=predictions), START + DAY, said.append)
    assert "has no class: 'pending' (2) and 'spam abuse' (1). " in said[0]


def test_outcomes_with_a_row_for_each_class_are_refused_and_the_advised_query_reads_them(tmp_path):
    log = Maker(days=8).make("multi_label")
    with_late_outcomes(tmp_path, log, range(len(log.day)))
    reports = pd.read_parquet(tmp_path / "reports.parquet").drop_duplicates("id").explode("tags")
    reports.rename(columns={"tags": "tag", "known": "reported_at"}).to_parquet(tmp_path / "long.parquet", index=False)

    def model(**outcomes):
        outcomes |= {"path": "long.parquet", "id": "id", "time": "reported_at"}
        predictions = {"path": "rows.parquet", "id": "id", "time": "ts", "scores": SCORES}
        settings = log.settings | {"predictions": predictions, "outcomes": outcomes}
        return model_config(tmp_path, **settings, labels_complete_after="2d", unlabeled_as="none")

    with pytest.raises(InputError, match="each row holds one class") as refusal:
        evaluated(model(label="tag"))
    query = str(refusal.value).partition("such as ")[2].rstrip(".")
    assert_same(evaluated(model(label="tags", query=query))["windows"][0], log.expected(TAGS, log.day == 0))


def test_explain_leaves_out_a_column_that_echoes_the_prediction(tmp_path):
    log = Maker(drop=30).make("multi_label")
    log.columns["said"] = [";".join(np.array(TAGS)[row == 1]) for row in log.predicted]
    finding = Inquiry.of(log.model(tmp_path, segments=None), START + 40 * DAY, Scope()).answer(explain.analyse)
    assert finding.data["columns"] == ["region"]
