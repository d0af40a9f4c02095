"""The commands in an audit's advice, completed so that they run as pasted."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from monitor.analysis.finding import Finding
from monitor.report.audit.data import AuditData
from monitor.windows import rfc3339

_OF_A_PERIOD = ("explain", "threshold", "calibrate", "compare", "leakage", "sample", "audit")
_NEEDED = {"sample": {"--rows": "200"}, "audit": {"--out": "audit"}}
# Such as "`recallwatch threshold` with --by region", or "`calibrate --out FILE`".
_COMMAND = re.compile(
    rf"`(?:recallwatch |(?=\w+ --))(?P<name>{'|'.join(_OF_A_PERIOD)}|check|evaluate)(?: CONFIG)?(?P<flags>(?: [^`]*)?)`"
    r"(?: with(?P<more> --[a-z]+ (?:'[^']*'|[\w:.-]*\w)))?"
)
_FLAG_THAT_AUDIT_LACKS = re.compile(r"(?<![\w-])--(?:class|version|by|columns|against-\w+|gate|incident)\b")
_SENTENCE = re.compile(r"(?:`[^`]*`|.)+?(?:\.(?: |$)|$)", re.DOTALL)


@dataclass(frozen=True)
class Commands:
    evidence: AuditData
    config_path: Path | None  # None for a config made in Python

    def in_text(self, text: str) -> str:
        """Without the sentences that tell the user of another command which of its flags to add."""
        sentences = _SENTENCE.findall(_COMMAND.sub(self._completed, text))
        kept = (one for one in sentences if not _FLAG_THAT_AUDIT_LACKS.search(re.sub("`[^`]*`", "", one)))
        return "".join(kept).strip()

    def in_finding(self, finding: Finding) -> Finding:
        advice, notes = (tuple(filter(None, map(self.in_text, texts))) for texts in (finding.advice, finding.notes))
        return replace(finding, verdict=self.in_text(finding.verdict) or finding.verdict, advice=advice, notes=notes)

    def _completed(self, match: re.Match[str]) -> str:
        name, period, model = match["name"], self.evidence.period, self.evidence.result.config
        try:
            given = shlex.split(match["flags"] + (match["more"] or ""))
        except ValueError:  # a user's text that only looks like a command
            return match[0]
        options = {"--model": model.name, **_NEEDED.get(name, {})}
        for flag, asked, time in zip(("--from", "--to"), (period.start, period.end), self.evidence.span, strict=True):
            if asked is not None and name in _OF_A_PERIOD:
                options[flag] = model.calendar.label(time).replace(" ", "T")
        if period.is_as_of:
            options["--as-of"] = rfc3339(period.now)
        added = [word for flag, value in options.items() if flag not in given for word in (flag, value)]
        return f"`{shlex.join(['recallwatch', name, str(self.config_path or 'CONFIG'), *added, *given])}`"
