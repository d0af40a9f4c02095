"""One check over time: its evidence, its incidents and its present state."""

from bisect import bisect_right
from math import ceil, isnan

from monitor.checks import sentences
from monitor.checks.batch import Part
from monitor.checks.replay import Episode, Evidence, Reading, Replay
from monitor.config import Model
from monitor.results import Check, Incident, State, Subject
from monitor.windows import DAY, NO_TIME
from monitor.wording import moment

_QUIET = 8  # windows, or days if that is shorter
_RECENT_CASES = 20


def unknown(subject: Subject, limit: float | None, reason: str) -> Check:
    return Check(**vars(subject), limit=limit, state="unknown", reason=reason, message=sentences.REASONS[reason])


class CheckHistory:
    def __init__(self, model: Model, subject: Subject, evidence: Evidence, since: int = NO_TIME) -> None:
        """Windows that start before `since` are no evidence."""
        self.subject, self.evidence, self._since = subject, evidence, since
        self._calendar, self._fixes = model.calendar, sorted(model.fixes)
        quiet = min(_QUIET, ceil(_QUIET * DAY / model.window.nominal), evidence.longest)
        self._replay = Replay(evidence, quiet, self._fixes)
        self._closed: list[Incident] = []  # of all episodes but the last, which alone can still change

    def update(self, changed_from: int, part: Part) -> None:
        """Replaces the windows from a time on."""
        self.evidence.rewind(changed_from)
        done = len(self.evidence.totals)
        if len(part := part.since(self._since)):
            self.evidence.extend(part)
        episodes = self._replay.episodes
        del self._closed[max(bisect_right(episodes, done - 1, key=lambda episode: episode.raises[0]) - 1, 0) :]
        self._replay.advance(done)

    def incidents(self, now: int) -> list[Incident]:
        episodes = self._replay.episodes
        self._closed += [self._incident(episode, now) for episode in episodes[len(self._closed) : -1]]
        return self._closed + [self._incident(episode, now) for episode in episodes[-1:]]

    def check(self, now: int, doubt: str | None) -> Check:
        """`doubt` is a reason not to trust the labels."""
        evidence, totals = self.evidence, self.evidence.totals
        fresh = totals.position(max((fix for fix in self._fixes if fix <= now), default=NO_TIME))
        last = self._replay.episodes[-1] if self._replay.episodes else None
        if last and last.cleared is None and last.first >= fresh:
            stop = last.raises[-1] + 1
            first = max(last.first, stop - evidence.longest)
            if not (reading := evidence.read(first, stop)).failing:  # swings both ways can cancel out
                reading = evidence.read(first := self._replay.latest_alarm(last), stop)
            return self._check("breach", reading, first)
        newest = totals.newest_with(0)
        if doubt or newest < fresh:
            return unknown(self.subject, evidence.limit, doubt or "no_evidence")
        first, stop = max(totals.newest_holding(0, _RECENT_CASES), fresh), len(totals)
        if evidence.longest == 1:
            first, stop = newest, newest + 1
        reading = evidence.read(first, stop, settled=True)
        if isnan(reading.value):
            return unknown(self.subject, evidence.limit, "no_evidence")
        return self._check("below" if reading.failing else "ok", reading, first)

    def _check(self, state: State, reading: Reading, first: int) -> Check:
        message = self._sentence(reading.words, first)
        return Check(**vars(self.subject), limit=self.evidence.limit, state=state, value=reading.value, message=message)

    def _incident(self, episode: Episode, now: int) -> Incident:
        totals = self.evidence.totals
        since = totals.starts[episode.first]
        fixed = next((fix for fix in self._fixes if since < fix <= now), None)
        return Incident(
            **vars(self.subject),
            limit=self.evidence.limit,
            since=since,
            raised=totals.ends[episode.raises[0]],
            cleared=fixed if episode.cleared is None else totals.ends[episode.cleared],
            message=self._sentence(episode.words, episode.first),
        )

    def _sentence(self, words: str, first: int) -> str:
        since = moment(self._calendar, self.evidence.totals.starts[first])
        return sentences.sentence(self.subject, self.evidence.limit, words, since)
