"""What `init` tells the user about the config that it has printed and run."""

from collections.abc import Iterator
from typing import Any

from monitor.infer.draft import Draft
from monitor.refresh.snapshot import ModelResult
from monitor.wording import counts_by_name, date_range, listing, plural

_ROLES = {
    "id": "the id",
    "time": "the time",
    "score": "the score",
    "scores": "the scores",
    "predicted": "the predicted class",
    "confidence": "its confidence",
    "label": "the true class",
    "label_time": "the label's time",
    "version": "the version",
    "weight": "the weight",
}


def findings_of(draft: Draft, result: ModelResult) -> list[str]:
    model, windows, quality = draft.model(), result.versions[0].windows, result.quality
    supports = zip(
        model.classes, windows.support.sum(axis=0), strict=False
    )  # a multi-label model's support also has a "no" column per class
    cases = listing((f"{count:,} of {name[:40]!r}" for name, count in supports), 8)
    span = date_range(model.calendar, int(windows.start[0]), int(windows.end[-1]))
    rejected = f"Rejected: {counts_by_name(quality.rejected)}." if quality.rejected else "None was rejected."
    findings = [
        *_sources(draft),
        f"Ran this config on {plural(windows.rows.sum(), 'prediction')}, in windows of {span}. {rejected}",
        f"Labelled cases: {cases}.",
    ]
    if model.outcomes:
        matched = quality.outcomes - quality.unmatched_outcomes
        findings.append(f"Outcomes that match a prediction: {matched:,} of {quality.outcomes:,}.")
    guesses = dict.fromkeys(".".join(keys[:2]) for keys, note in draft.notes.items() if "GUESS" in note)
    return [*findings, f"Review what is marked GUESS: {listing(guesses, 10)}."] if guesses else findings


def _sources(draft: Draft) -> Iterator[str]:
    for key in ("predictions", "outcomes"):
        if source := draft.settings.get(key):
            roles = [f"{role} in {_columns(source[name])}" for name, role in _ROLES.items() if name in source]
            notes = [note for name in ("url", "query") if (note := draft.notes.get((key, name)))]
            yield " ".join([f"{key.capitalize()}: {listing(roles, len(roles))}.", *notes])


def _columns(names: Any) -> str:
    return listing(names.values() if isinstance(names, dict) else names if isinstance(names, list) else [names])
