"""All versions together count the live rows alone, whether they come from the sources or from the row store."""

import numpy as np
import pandas as pd
import pytest

from monitor.refresh.backtest import backtest
from monitor.refresh.refresher import Refresher
from monitor.windows import DAY
from tests.builders import START, all_summaries
from tests.shapes.logs import Maker
from tests.two_versions import NOW, day_of, model_of, scored

BOTH = scored({"v1": 0.9, "v2": 0.4}, rows=60)
LIVE, CANDIDATE = (BOTH[BOTH.version == name] for name in ("v1", "v2"))


@pytest.fixture(params=["sources", "row store"])
def refresh(request, tmp_path):
    def refreshed(frame, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        row_store = folder / "rows" if request.param == "row store" else None
        return Refresher(model_of(folder, frame, **settings), row_store=row_store).refresh(NOW)

    return refreshed


def figures(update, version=None):
    own = all_summaries(update.record).of_version(version)
    names = ("start", "segment", "value", "rows", "labeled", "unscored", "final", "newest", "rejected_cases", "pr_auc")
    columns = {name: list(map(str, getattr(own, name))) for name in names}
    return sorted(zip(*columns.values(), map(str, own.predicted), strict=True))


def later(frame, **delay):
    return frame.assign(ts=frame.ts + pd.Timedelta(**delay))


SHADOWS = {
    "worse": CANDIDATE,
    "earlier": later(CANDIDATE, seconds=-5),
    "on other ids": CANDIDATE.assign(id=CANDIDATE.id + 10**6),
    "without scores": CANDIDATE.assign(score=np.nan),
    "half rejected": CANDIDATE.assign(score=CANDIDATE.score.where(CANDIDATE.id % 2 == 0, 7)),
    "never labelled": CANDIDATE.assign(label=None),
    "repeating itself": pd.concat([CANDIDATE, later(CANDIDATE, seconds=1)]),
    "with segments of its own": CANDIDATE.assign(region="ap"),
}


@pytest.mark.parametrize("shadow", SHADOWS)
def test_whatever_a_shadow_does_the_model_is_as_without_it(refresh, shadow):
    settings = {"segments": ["region"], "max_segment_values": 2}
    alone, both = refresh(LIVE, **settings), refresh(pd.concat([SHADOWS[shadow], LIVE]), shadow="v2", **settings)
    assert figures(both) == figures(alone) == figures(both, "v1")
    assert both.result.versions[0].checks == alone.result.versions[0].checks
    assert (both.result.quality.rejected_share, both.result.obstacle) == (0, None)
    assert figures(both, "v2")
    assert not any("more than one version" in warning for warning in both.warnings)


@pytest.mark.parametrize("shadow", ["worse", "without scores", "half rejected"])
def test_a_backtest_has_the_alerts_that_it_would_have_without_the_shadow(tmp_path, shadow):
    def alerts(frame, **settings):
        found = backtest(model_of(tmp_path, frame[day_of(frame) < 8], **settings), START + 8 * DAY)
        return [(alert.incident.metric, alert.incident.raised) for alert in found.alerts]

    broken = LIVE.assign(score=LIVE.score.where(day_of(LIVE) < 5, LIVE.score / 3))
    assert alerts(pd.concat([LIVE, SHADOWS[shadow]]), shadow="v2") == []
    assert alerts(pd.concat([broken, SHADOWS[shadow]]), shadow="v2") == alerts(broken) != []


def test_a_shadow_has_the_windows_that_it_would_have_alone(refresh):
    assert figures(refresh(BOTH, shadow="v2"), "v2") == figures(refresh(CANDIDATE), "v2")


def test_a_shadow_that_goes_on_does_not_hide_that_the_live_version_has_stopped(refresh):
    update = refresh(pd.concat([LIVE[day_of(LIVE) < 30], CANDIDATE]), shadow="v2")
    result = update.result
    assert "If it has gone live, give it `until`" in update.warnings[0]
    assert (result.obstacle, result.versions[0].windows.end[-1]) == ("predictions are stale", START + 30 * DAY)


def test_a_shadow_alone_gives_the_model_no_results(refresh):
    update = refresh(CANDIDATE, shadow="v2")
    assert (update.result.obstacle, len(update.result.versions[1].windows)) == ("no results yet", 40)


def test_a_sound_shadow_does_not_dilute_the_rejections_of_the_live_version(refresh):
    live = LIVE.assign(score=LIVE.score.where(LIVE.id % 60 > 0, 7))
    assert refresh(pd.concat([live, CANDIDATE]), shadow="v2").result.quality.rejected_share == pytest.approx(
        1 / 60, 0.1
    )


def test_a_promotion_in_the_middle_of_a_window_counts_each_row_by_its_own_time(refresh):
    moment = "2026-01-20 13:30"
    update = refresh(BOTH, shadow=[{"version": "v2", "until": moment}, {"version": "v1", "from": moment}])
    assert figures(update) == figures(refresh(pd.concat([LIVE[LIVE.ts < moment], CANDIDATE[CANDIDATE.ts >= moment]])))
    assert not update.warnings


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LIVE, CANDIDATE),
        (LIVE.assign(version="v9"), CANDIDATE.assign(version="v10")),
        (LIVE.assign(version="zebra"), later(CANDIDATE, milliseconds=3)),
        (LIVE, later(CANDIDATE, days=2)),
        (LIVE.assign(score=LIVE.score.where(LIVE.id % 9 > 0)), CANDIDATE),
    ],
)
def test_a_shared_id_counts_as_it_was_scored_first(refresh, first, second):
    update, names = refresh(pd.concat([second, first])), (first.version.iloc[0], second.version.iloc[0])
    assert figures(update) == figures(refresh(first))
    assert figures(update, names[1]) == figures(refresh(second), names[1])
    [warning] = [warning for warning in update.warnings if "`shadow" in warning]
    assert all(name in warning for name in names)


def test_versions_that_split_the_traffic_share_nothing(refresh):
    update = refresh(BOTH[(BOTH.id % 2 == 0) == (BOTH.version == "v1")])
    assert (update.result.versions[0].windows.rows.sum(), update.warnings) == (len(LIVE), ())


def test_ids_that_each_version_reuses_are_told_apart_by_a_wider_id(refresh):
    update = refresh(BOTH, predictions={"id": ["id", "version"]})
    assert (update.result.versions[0].windows.rows.sum(), update.warnings) == (len(BOTH), ())


def test_a_shadow_that_never_occurs_is_warned_of(refresh):
    assert (
        "no row has the version 'V2', which `shadow` names. Did you mean 'v2'?"
        in refresh(BOTH, shadow="V2").warnings[0]
    )


@pytest.mark.parametrize("has_row_store", [False, True])
def test_naming_a_shadow_later_is_no_loss_of_rows(tmp_path, has_row_store):
    frame = pd.concat([LIVE, *(CANDIDATE.assign(id=CANDIDATE.id + shift) for shift in (10**6, 10**7))])
    row_store = tmp_path / "rows" if has_row_store else None
    before = Refresher(model_of(tmp_path, frame), row_store=row_store).refresh(NOW)
    after = Refresher(model_of(tmp_path, frame, shadow="v2"), before.record, row_store).refresh(NOW + 1)
    assert (after.result.quality.outage, after.events) == (None, ())
    assert after.result.versions[0].windows.rows.sum() == len(LIVE)


@pytest.mark.parametrize("shape", ["multi_label", "confidence_of_three", "credit_points"])
def test_other_kinds_of_model_leave_their_shadow_out(tmp_path, shape):
    live, shadow = (Maker(days=3, rows=100, seed=seed).make(shape) for seed in (0, 1))
    expected = Refresher(live.model(tmp_path)).refresh(NOW)
    frames = (log.table(START).to_pandas().assign(version=name) for log, name in ((live, "v1"), (shadow, "v2")))
    predictions = live.write(tmp_path)["predictions"] | {"path": "both.parquet", "version": "version"}
    pd.concat(frames).to_parquet(tmp_path / "both.parquet")
    model = live.model(tmp_path, predictions=predictions, shadow="v2")
    for row_store in (None, tmp_path / "rows"):
        assert figures(Refresher(model, row_store=row_store).refresh(NOW)) == figures(expected)
