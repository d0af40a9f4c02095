"""The status page: an overview of all models, the view of one, and the view of an incident."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.report.html import render_template
from monitor.report.page.choice import not_found, read_choice
from monitor.report.page.details import Details
from monitor.report.page.explained import Answer, Question, command_for, question_about
from monitor.report.page.incident_view import IncidentView
from monitor.report.page.incidents import ListedIncident, find_incident
from monitor.report.page.overview import link_to_team, overview, team_of
from monitor.report.page.ranges import ranges
from monitor.windows import SECOND
from monitor.wording import time_ago, wall_clock

_INCIDENT_GONE = (
    "That incident is no longer among the results, so this shows the model. Late labels or a change of config can "
    "undo one. `recallwatch history --events` keeps what was raised at the time."
)


@dataclass(frozen=True)
class PageContext:
    """What the page needs of its daemon, beside the results."""

    config_path: Path = Path("recallwatch.yml")
    explain: Callable[[ModelResult, Question], Answer] | None = None
    banner: str | None = None


_WITHOUT_A_DAEMON = PageContext()


def render_page(snapshot: Snapshot, query: Mapping[str, str] = {}, context: PageContext = _WITHOUT_A_DAEMON) -> str:
    """docs/status-page.md lists what `query` may hold. The page says so where a value names nothing."""
    models, mistakes = {result.name: result for result in snapshot.models}, []
    if (name := query.get("model")) and name not in models:
        mistakes.append(not_found("model", name, models, "all of them"))
        query = {}
    if result := models.get(query.get("model") or (next(iter(models)) if len(models) == 1 else "")):
        return _model_page(snapshot, result, query, context, mistakes)
    teams = {team for result in snapshot.models if (team := team_of(result))}
    if (team := query.get("team") or None) and team not in teams:
        mistakes.append(not_found("team", team, sorted(teams), "all models"))
        team = None
    frame = _frame(snapshot, None, context, mistakes)
    return render_template("page/overview.html", **frame, overview=overview(snapshot, team), team=team)


def _model_page(
    snapshot: Snapshot, result: ModelResult, query: Mapping[str, str], context: PageContext, mistakes: list[str]
) -> str:
    if key := query.get("incident"):
        if listed := find_incident(result, key):
            return _incident_page(snapshot, listed, context)
        mistakes = [*mistakes, _INCIDENT_GONE]
    choice, more_mistakes = read_choice(result, query)
    frame = _frame(snapshot, result, context, mistakes + more_mistakes)
    return render_template(
        "page/model.html",
        **frame,
        details=Details(choice),
        ranges=ranges(choice) if len(choice.version.windows) else None,
        time_ago=time_ago,
        wall_clock=wall_clock,
    )


def _incident_page(snapshot: Snapshot, listed: ListedIncident, context: PageContext) -> str:
    result, view = listed.result, IncidentView(listed)
    question = question_about(result, listed.version, listed.incident)
    return render_template(
        "page/incident.html",
        **_frame(snapshot, result, context, []),
        view=view,
        details=view.details,
        command=command_for(result, question, context.config_path),
        answer=context.explain(result, question) if context.explain else None,
    )


def _frame(
    snapshot: Snapshot, result: ModelResult | None, context: PageContext, mistakes: list[str]
) -> dict[str, object]:
    seconds = min((one.config.refresh // SECOND for one in ([result] if result else snapshot.models)), default=60)
    zone, team = result.config.timezone if result else None, result and team_of(result)
    return {
        "snapshot": snapshot,
        "now": f"{wall_clock(result.as_of if result else snapshot.as_of, zone)} {zone or 'UTC'}",
        "reload_seconds": min(max(seconds, 5), 60),
        "banner": context.banner,
        "mistakes": mistakes,
        "own_team": {team: link_to_team(team)} if team else {},
    }
