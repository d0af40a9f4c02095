"""The status page: an overview of all models, the view of one, and the view of an incident."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from monitor.analysis.pointers import command_line
from monitor.config.directions import Directions
from monitor.refresh.snapshot import ModelResult, Snapshot
from monitor.report.html import render_template
from monitor.report.page.choice import not_found, read_choice
from monitor.report.page.details import Details
from monitor.report.page.explained import Answer, IncidentQuestion, command_for, question_about
from monitor.report.page.incident_view import IncidentView
from monitor.report.page.incidents import ListedIncident, find_incident
from monitor.report.page.overview import link_to_team, overview, team_of
from monitor.report.page.ranges import ranges
from monitor.windows import SECOND
from monitor.wording import wall_clock

_INCIDENT_GONE = (
    "That incident is no longer among the results, so this shows the model. Late labels or a change of config can "
    "undo one. `recallwatch history --events` keeps what was raised at the time."
)


@dataclass(frozen=True)
class PageContext:
    """What the page needs of its daemon, beside the results."""

    explain: Callable[[ModelResult, IncidentQuestion], Answer] | None = None
    banner: str | None = None


_WITHOUT_A_DAEMON = PageContext()
_IN_THIS_FOLDER = Directions("./", Path("recallwatch.yml"))


def render_page(snapshot: Snapshot, query: Mapping[str, str] = {}, context: PageContext = _WITHOUT_A_DAEMON) -> str:
    """The keys of `query` are read here and in `choice.py`. The page reports any value that it cannot find."""
    return _Page(snapshot, query, context).render()


@dataclass(frozen=True)
class _Page:
    snapshot: Snapshot
    query: Mapping[str, str]
    context: PageContext
    mistakes: list[str] = field(default_factory=list)

    def render(self) -> str:
        models, name = {result.name: result for result in self.snapshot.models}, self.query.get("model")
        names = self.snapshot.names
        if name and name not in names:
            self.mistakes.append(not_found("model", name, names, "all of them"))
        if name in models:
            return self._model(models[name])
        return self._model(*models.values()) if len(models) == len(names) == 1 else self._overview()

    @property
    def _directions(self) -> Directions:
        return self.snapshot.directions or _IN_THIS_FOLDER

    def _overview(self) -> str:
        teams = {team for result in self.snapshot.models if (team := team_of(result))}
        if (team := self.query.get("team") or None) and team not in teams:
            self.mistakes.append(not_found("team", team, sorted(teams), "all models"))
            team = None
        return self._fill("overview", None, overview=overview(self.snapshot, team), team=team)

    def _model(self, result: ModelResult) -> str:
        if key := self.query.get("incident"):
            if listed := find_incident(result, key):
                return self._incident(listed)
            self.mistakes.append(_INCIDENT_GONE)
        choice, mistakes = read_choice(result, self.query)
        self.mistakes.extend(mistakes)
        details = Details(choice)
        return self._fill(
            "model",
            result,
            details=details,
            ranges=ranges(choice) if len(choice.version.windows) else None,
            command=self._next_command(details),
        )

    def _next_command(self, details: Details) -> str | None:
        """A command to suggest when something is wrong and no incident already suggests one."""
        result, version, level = details.choice.result, details.choice.version, details.verdict.level
        if details.choice.span or version.retired or any(one.incident for one in details.checks):
            return None
        if level == "unknown":
            return command_line(self._directions, "check", result.name, result.as_of)
        if level == "below" or details.lasting_falls:
            return command_line(self._directions, "explain", result.name, result.as_of, {"--version": version.version})
        return None

    def _incident(self, listed: ListedIncident) -> str:
        result, view, context = listed.result, IncidentView(listed), self.context
        question = question_about(result, listed.version, listed.incident)
        return self._fill(
            "incident",
            result,
            view=view,
            details=view.details,
            command=command_for(result, question, self._directions),
            answer=context.explain(result, question) if context.explain else None,
        )

    def _fill(self, template: str, result: ModelResult | None, **values: object) -> str:
        """`result` is that of the model on show, if there is one."""
        shown = [result] if result else self.snapshot.models
        seconds = min((one.config.refresh // SECOND for one in shown), default=60)
        zone, team = result.config.timezone if result else None, result and team_of(result)
        return render_template(
            f"page/{template}.html",
            snapshot=self.snapshot,
            query=self.query,
            now=f"{wall_clock((result or self.snapshot).as_of, zone)} {zone or 'UTC'}",
            reload_seconds=min(max(seconds, 5), 60),
            banner=self.context.banner,
            mistakes=self.mistakes,
            own_team={team: link_to_team(team)} if team else {},
            **values,
        )
