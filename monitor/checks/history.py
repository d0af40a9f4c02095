"""One check over time: its evidence, its incidents and its present state."""

from bisect import bisect_right
from dataclasses import replace
from math import isnan

from monitor.checks import sentences
from monitor.checks.batch import Part
from monitor.checks.dips import recurring_dips
from monitor.checks.evidence import Evidence, Reading
from monitor.checks.replay import Episode, Replay
from monitor.checks.standing import FEWEST_CASES, Recency, standing_of
from monitor.results import Check, Incident, State, Subject
from monitor.windows import NO_TIME
from monitor.wording import moment, stretch_of_time


def unknown(subject: Subject, limit: float | None, reason: str) -> Check:
    return Check(**vars(subject), limit=limit, state="unknown", reason=reason, message=sentences.REASONS[reason])


class CheckHistory:
    def __init__(
        self, subject: Subject, evidence: Evidence, since: int = NO_TIME, baseline: float | None = None
    ) -> None:
        """Windows that start before `since` are not judged. `baseline` is the value that drift is measured from."""
        self.subject, self.evidence, self._since = subject, evidence, since
        model = evidence.target.model
        self._calendar, self._fixes = model.calendar, sorted(model.fixes)
        self._bound = sentences.bound(subject, evidence.limit, baseline)
        self._replay = Replay(evidence, since, is_drift=subject.kind == "drift")
        self._closed: list[Incident] = []  # one for each episode but the last, which can still change

    def update(self, changed_from: int, part: Part) -> None:
        """Replaces the windows from a time on."""
        self.evidence.rewind(changed_from)
        done = len(self.evidence.totals)
        if len(part):
            self.evidence.extend(part)
        episodes = self._replay.episodes
        del self._closed[max(bisect_right(episodes, done - 1, key=lambda episode: episode.raises[0]) - 1, 0) :]
        self._replay.advance(done)

    def conclude(self, now: int, doubt: str | None, recency: Recency | None) -> tuple[list[Check], list[Incident]]:
        """The main check comes first, then any check for recurring dips. `doubt` is a reason to distrust the labels."""
        episodes = self._replay.episodes
        self._closed += [self._incident(episode, now) for episode in episodes[len(self._closed) : -1]]
        incidents = self._closed + [self._incident(episode, now) for episode in episodes[-1:]]
        fresh = self.evidence.totals.position(max([self._since, *(fix for fix in self._fixes if fix <= now)]))
        last = episodes[-1] if episodes and episodes[-1].first >= fresh else None
        if last and last.recovery is None:
            check = self._breach(last)
            incidents[-1] = replace(incidents[-1], message=check.message)
        else:
            check = self._standing(fresh, last.recovery.start if last and last.recovery else fresh, recency, now)
            if doubt and (doubt, check.reason) not in (("no_cases", "rejected_cases"), ("no_cases", "rejected_labels")):
                check = unknown(self.subject, self.evidence.limit, doubt)
        if self.subject.kind != "floor" or self.evidence.allowance.is_blind:
            return [check], incidents
        tickets, dips = recurring_dips(self.subject, self.evidence, self._replay.spans(), now)
        return [check, *tickets], incidents + dips

    def _breach(self, episode: Episode) -> Check:
        """The check of an open incident, with the present figures and those that raised it.

        Unlabelled rows or a recovery can lift the present figures over the limit. The message then starts with older
        figures that fail.
        """
        evidence, count = self.evidence, len(self.evidence.totals)
        raising, quiet = range(episode.first, episode.raises[0] + 1), range(episode.raises[-1] + 1, count)
        present, alarming = (range(max(episode.first, stop - evidence.longest), stop) for stop in (count, quiet.start))
        for shown in (present, alarming, raising):
            if (reading := evidence.read(shown.start, shown.stop)).failing:
                break
        check = self._check("breach", reading, shown)
        notes = [check.message]
        if shown != raising:
            notes.append(f"First evidence: {self._seen(episode.words, raising)}")
        if shown != present and not isnan((newest := evidence.read(present.start, present.stop)).value):
            notes.append(f"Up to now: {self._seen(newest.words, present)}")
        if self.subject.kind == "floor" and evidence.entries.cases[quiet.start :].sum() >= FEWEST_CASES:
            final = range(quiet.start, int(evidence.entries.cases.nonzero()[0][-1]) + 1)
            lately = evidence.read(final.start, final.stop, settled=True)
            if not lately.failing and sum(evidence.hidden_failures(final.start, final.stop).values()) < 1:
                notes.append(f"Lately: {self._seen(lately.words, final)}, {sentences.NOT_YET_CLEARED}")
        return replace(check, message=". ".join(notes))

    def _standing(self, fresh: int, cut: int, recency: Recency | None, now: int) -> Check:
        shows_dips = self.subject.kind == "floor"
        found = standing_of(self.evidence, fresh, cut, recency, shows_dips=shows_dips)
        if found.reading is None or found.stretch is None:
            check = unknown(self.subject, self.evidence.limit, found.reason or "no_evidence")
            fix = max((fix for fix in self._fixes if fix <= now), default=None)
            if fix is None or fix <= self._since or not fresh:
                return check
            return replace(
                check, message=f"{check.message}: the fix of {moment(self._calendar, fix)} reset the evidence"
            )
        check = self._check(found.state, found.reading, found.stretch)
        if found.reason is None:
            return check
        message = sentences.doubted(self.subject.metric, found.reason, check.message, found.at_worst)
        return replace(check, value=None, reason=found.reason, message=message)

    def _check(self, state: State, reading: Reading, stretch: range) -> Check:
        entries = self.evidence.entries
        return Check(
            **vars(self.subject),
            limit=self.evidence.limit,
            state=state,
            value=reading.value,
            message=self._seen(reading.words, stretch) + self._bound,
            since=int(entries.start[stretch.start]),
            until=int(entries.end[stretch.stop - 1]),
            provisional=self._is_provisional(stretch),
        )

    def _incident(self, episode: Episode, now: int) -> Incident:
        totals = self.evidence.totals
        since = totals.starts[episode.first]
        fixed = next((fix for fix in self._fixes if since < fix <= now), None)
        return Incident(
            **vars(self.subject),
            limit=self.evidence.limit,
            since=since,
            raised=totals.ends[episode.raises[0]],
            last_alarm=totals.ends[episode.raises[-1]],
            cleared=totals.ends[episode.recovery.stop - 1] if episode.recovery else fixed,
            message=self._seen(episode.words, range(episode.first, episode.raises[0] + 1)) + self._bound,
        )

    def _seen(self, words: str, stretch: range) -> str:
        totals = self.evidence.totals
        when = stretch_of_time(self._calendar, totals.starts[stretch.start], totals.ends[stretch.stop - 1])
        return f"{words} {when}{' (provisional)' * self._is_provisional(stretch)}"

    def _is_provisional(self, stretch: range) -> bool:
        return not self.evidence.entries.final[stretch.start : stretch.stop].all()
