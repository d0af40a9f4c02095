"""What a model's results should be, by pandas, from every row that was ever meant to count."""

import numpy as np
import pandas as pd

from monitor.windows import parse_duration

CLASSES = (0, 1)
CONFLICT = -1  # in place of a label
SEGMENT = "eu"


def window_start(times, settings):
    zone = settings["timezone"]
    local = pd.to_datetime(np.asarray(times, np.int64), unit="us", utc=True).tz_convert(zone).tz_localize(None)
    return local.floor(pd.Timedelta(parse_duration(settings["window"]), "us")).tz_localize(zone).as_unit("us").asi8


def final_before(predictions, outcomes, settings):
    """Windows that start before this are final."""
    labels = predictions[predictions.label.notna()] if outcomes is None else outcomes
    if "label_time" in settings["predictions"] or "time" in settings.get("outcomes", {}):
        newest = labels.known.max()
    else:
        newest = (labels if outcomes is None else predictions[predictions.id.isin(labels.id)]).ts.max()
    return window_start([newest - parse_duration(settings["labels_complete_after"])], settings)[0]


def expected(predictions, outcomes, settings):
    """Results in the shape of `found`. Outcomes are marked `gone` once expired, and `too_late` for a frozen day."""
    rows, rejected = _sound_rows(predictions, settings)
    unmatched = 0
    if outcomes is not None:
        in_time = outcomes[~outcomes.too_late]
        rows = rows.assign(label=rows.id.map(_latest_labels(in_time, settings)))
        is_matched = outcomes.id.isin(predictions.id) & outcomes.id.isin(in_time.id)
        unmatched = (~is_matched & ~outcomes.gone).sum()
    rejected["conflicting_labels"] = (rows.label == CONFLICT).sum()
    rejected["bad_label"] = (rows.label > max(CLASSES)).sum()

    start = window_start(rows.ts, settings)
    rows = rows.assign(start=start, final=start < final_before(predictions, outcomes, settings))
    if "unlabeled_as" in settings:
        rows = rows.assign(label=rows.label.mask(rows.label.isna() & rows.final, settings["unlabeled_as"]))
    by_version = dict(iter(rows.groupby("version"))) if "version" in settings["predictions"] else {}
    if shadow := settings.get("shadow"):
        until = pd.Timestamp(shadow["until"]).value // 1000
        rows, predictions = (
            some[(some.version != shadow["version"]) | (some.ts >= until)] for some in (rows, predictions)
        )
    if by_version and "id" in settings["predictions"]:
        first = predictions.sort_values(["ts", "version"]).groupby("id").version.first()
        rows = rows[rows.version == rows.id.map(first)]
    return {
        "rejected": {reason: int(count) for reason, count in rejected.items() if count},
        "unmatched": int(unmatched),
        "windows": {
            (version, start): summary
            for version, own in ({None: rows} | by_version).items()
            for start, summary in _windows(own, settings["threshold"])
        },
    }


def _sound_rows(rows, settings):
    has_ids, versions = "id" in settings["predictions"], ["version"] * ("version" in settings["predictions"])
    if has_ids:
        rows = rows.drop_duplicates(["id", "ts", "score", "region", *versions])
    sound = rows[rows.score.between(0, 1)].sort_values("ts")
    first = sound.drop_duplicates(["id", *versions]) if has_ids else sound
    return first, {"bad_score": len(rows) - len(sound), "repeated_id": len(sound) - len(first)}


def _latest_labels(outcomes, settings):
    if "time" in settings["outcomes"]:
        outcomes = outcomes[outcomes.known == outcomes.groupby("id").known.transform("max")]
    labels = outcomes.groupby("id").label
    return labels.min().where(labels.nunique() == 1, CONFLICT)


def _windows(rows, threshold):
    columns = [rows[name].to_numpy() for name in ("label", "score", "region", "final")]
    for start, positions in rows.groupby("start").indices.items():
        label, score, region, final = (column[positions] for column in columns)
        labelled, in_segment = np.isin(label, CLASSES), region == SEGMENT
        summary = _counts(label, score >= threshold) | {
            "final": bool(final[0]),
            "pr_auc": _average_precision(label[labelled] == 1, score[labelled]),
            "segment": _counts(label[in_segment], score[in_segment] >= threshold) if in_segment.any() else None,
        }
        yield pd.Timestamp(start, unit="us").strftime("%Y-%m-%dT%H:%M:%SZ"), summary


def _counts(label, flagged):
    confusion = {
        str(true): {str(predicted): int(((label == true) & (flagged == predicted)).sum()) for predicted in CLASSES}
        for true in CLASSES
    }
    return {"rows": len(label), "labeled": int(np.isin(label, CLASSES).sum()), "confusion": confusion}


def _average_precision(positive, score):
    """The mean, over the cases, of the precision among the rows that score at least as high."""
    return float(np.mean([positive[score >= own].mean() for own in score[positive]])) if positive.any() else None


def found(entries):
    """The part of a model's JSON that the oracle can vouch for."""

    def counts(summary):
        return summary and {key: summary[key] for key in ("rows", "labeled", "confusion")}

    return {
        "rejected": entries[0]["rejected"],
        "unmatched": entries[0]["unmatched_outcomes"],
        "windows": {
            (entry["version"], window["start"]): counts(window)
            | {
                "final": window["final"],
                "pr_auc": window["classes"]["1"]["pr_auc"],
                "segment": counts(window["segments"].get("region", {}).get(SEGMENT)),
            }
            for entry in entries
            for window in entry["windows"]
        },
    }
