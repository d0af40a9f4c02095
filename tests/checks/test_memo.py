import numpy as np
import pytest

from monitor.checks import Memo, judging
from monitor.checks.proportions import ProportionEvidence
from monitor.tables import Windows
from monitor.windows import DAY, LATEST, MINUTE, rfc3339
from tests.builders import START, daily_summaries, model_config
from tests.checks.histories import baseline_of, judged, recalls

COUNT = 120


def history(seed, width, weighted):
    """Good and bad spells, with gaps and unlabelled rows."""
    random = np.random.default_rng(seed)
    day = np.repeat(np.arange(COUNT), 150)
    bad = (day // 20 % 2 == 1) & (day > 15)
    label = (random.random(len(day)) < 0.25) * 1
    score = 1 / (1 + np.exp(2 - 2 * random.normal(label * np.where(bad, -0.5, 2.5))))
    label[random.random(len(day)) < 0.05] = 2
    windows = daily_summaries(day, label, score, weight=random.uniform(0.5, 2, len(day)) if weighted else None)
    start = START + np.arange(COUNT) * width
    return windows.replace(start=start, end=start + width).take(random.random(COUNT) < 0.9)


@pytest.mark.parametrize(("window", "width"), [("1d", DAY), ("20m", 20 * MINUTE)])
@pytest.mark.parametrize("seed", range(2))
def test_resuming_equals_a_fresh_call(seed, window, width, monkeypatch):
    monkeypatch.setattr(judging, "_SINGLE_STEPS", 25)
    floors = {"recall": "0.8", "pr_auc": "0.7", "f1": {"limit": "0.7", "rule": "plain"}}
    floors["roc_auc"] = {"limit": "0.8", "rule": "plain"}
    model = model_config(
        window=window,
        labels_complete_after="1d",
        floors={"1": floors},
        ceilings={"1": {"ece": "0.1"}},
        fixes=[rfc3339(START + int(70.5 * width))],
        segments="region",
        segment_floors=[{"segment": "region", "floors": {"1": {"recall": "0.8", "pr_auc": "0.7"}}}],
    )
    random, memo = np.random.default_rng(seed), Memo()
    drafts = [history(seed + offset, width, weighted=seed > 0) for offset in (0, 100)]
    baseline, windows, today, kinds = baseline_of(drafts[0], 10), drafts[0].take(slice(0)), 0, set()
    while today < COUNT:
        today += int(random.integers(-2, 12))
        changed_from = START + (today - int(random.choice([0, 3, 12, 40]))) * width
        if random.random() < 0.8:
            draft = drafts[random.integers(2)]
            draft = draft.take((draft.start >= changed_from) & (draft.start <= START + today * width))
            final = (draft.end < START + (today - 4) * width) & (random.random(len(draft)) < 0.95)
            windows = Windows.concat([windows.take(windows.start < changed_from), draft.replace(final=final)])
        else:
            changed_from = LATEST
        region = np.where(windows.start // width % 3 == 0, "eu", "us").astype(object)
        segments = windows.replace(segment=np.full(len(windows), "region", object), value=region)
        inputs = model, windows, baseline, segments, START + today * width
        fresh = judged(*inputs)
        assert judged(*inputs, memo=memo, changed_from=changed_from) == fresh
        kinds |= {(one.kind, one.metric) for one in fresh.incidents}
    assert len(kinds) >= (7 if width == DAY else 4)  # forty hours are too short for drift


def test_resuming_looks_only_at_what_changed(monkeypatch):
    model, windows, memo = model_config(floors={"1": {"recall": "0.8"}}), recalls([2] * 3000), Memo()
    judged(model, windows.take(slice(-1)), memo=memo)
    asked = []
    monkeypatch.setattr(ProportionEvidence, "raises", lambda _, first, stop: asked.append(stop) or True)
    judged(model, windows, memo=memo, changed_from=int(windows.start[-1]))
    assert asked == [3000]
