"""While something is wrong with a model's data as a whole, none of its checks is `ok`. Breaches stand."""

from dataclasses import replace

from monitor.checks.sentences import doubted
from monitor.refresh.snapshot import ModelResult
from monitor.results import Check, VersionResult


class Distrust:
    """Gives the very same versions for as long as it gets the same ones, so that what is made of them can be kept."""

    def __init__(self) -> None:
        self._given: tuple[tuple[VersionResult, ...], str] | None = None
        self._doubted: tuple[VersionResult, ...] = ()

    def apply(self, result: ModelResult) -> ModelResult:
        reasons = {"lacks_rows": result.lacks_rows, "stale": result.stale, "too_many_rejected": result.rejects_too_many}
        reason = next((reason for reason, holds in reasons.items() if holds), None)
        if reason is None:
            return result
        if self._given != (result.versions, reason):
            self._given = result.versions, reason
            self._doubted = tuple(
                replace(version, checks=tuple(_doubted(check, reason) for check in version.checks))
                for version in result.versions
            )
        return replace(result, versions=self._doubted)


def _doubted(check: Check, reason: str) -> Check:
    if check.reason == "old_evidence" and reason != "too_many_rejected":  # the model's own ticket explains it
        return replace(check, reason=reason)
    if check.state in ("breach", "unknown") or check.kind == "dips":
        return check
    message = doubted(check.metric, reason, check.message, None)
    return replace(check, state="unknown", reason=reason, message=message)
