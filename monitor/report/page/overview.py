"""The overview: a card for each model, the worst first."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlencode

from monitor.refresh import verdicts
from monitor.refresh.snapshot import ModelResult, Snapshot, UnloadedModel
from monitor.report import status
from monitor.report.page.choice import Choice
from monitor.report.page.standing import ListedCheck, notable_checks
from monitor.report.plots import Plot
from monitor.report.timeline import Timeline
from monitor.stats.counts import COUNTED

_SPARK_WINDOWS = 120


@dataclass(frozen=True, eq=False)
class Card:
    choice: Choice
    verdict: verdicts.Verdict
    checks: list[ListedCheck]  # the one that decided the verdict comes first
    class_levels: dict[int, verdicts.Level]
    spark: Plot | None


@dataclass(frozen=True)
class Team:
    name: str
    link: str
    level: verdicts.Level  # of its worst model


@dataclass(frozen=True, eq=False)
class Overview:
    cards: list[Card]
    teams: list[Team]
    unloaded: tuple[UnloadedModel, ...]  # whose team is not known, so every team sees them

    @property
    def levels(self) -> Counter[verdicts.Level]:
        found = [*(card.verdict for card in self.cards), *map(status.verdict_without_results, self.unloaded)]
        return Counter(sorted((verdict.level for verdict in found), key=verdicts.LEVELS.index))

    @property
    def worst(self) -> verdicts.Level:
        return next(iter(self.levels), "unknown")


def team_of(result: ModelResult) -> str | None:
    return result.config.labels.get("team")


def link_to_team(name: str) -> str:
    return "?" + urlencode({"team": name})


def overview(snapshot: Snapshot, team: str | None) -> Overview:
    judged = [(result, verdicts.verdict(result)) for result in snapshot.models]
    judged.sort(key=lambda pair: verdicts.LEVELS.index(pair[1].level))
    worst = {team_of(result): verdict.level for result, verdict in reversed(judged)}
    return Overview(
        cards=[_card(result, verdict) for result, verdict in judged if team in (None, team_of(result))],
        teams=[Team(name, link_to_team(name), worst[name]) for name in sorted(filter(None, worst))],
        unloaded=snapshot.unloaded,
    )


def _card(result: ModelResult, verdict: verdicts.Verdict) -> Card:
    whole = result.versions[0]
    checks, levels = notable_checks(result, whole), status.class_levels(result, whole)
    return Card(Choice(result, whole), verdict, checks, levels, _spark(result, checks, next(iter(levels))))


def _spark(result: ModelResult, checks: list[ListedCheck], class_index: int) -> Plot | None:
    """A sparkline of the card's check, or none. A healthy line of another metric would seem to contradict a breach."""
    model, version, metric = result.config, result.versions[0], "recall"
    if checks:
        version, check = checks[0].version, checks[0].check
        if check.segment or check.metric not in COUNTED:
            return None
        metric, class_index = check.metric, model.classes.index(check.class_name or model.classes[0])
    windows = version.windows.take(slice(-_SPARK_WINDOWS, None))
    return Timeline(model, version, windows, class_index, now=result.as_of).spark(metric) if len(windows) else None
