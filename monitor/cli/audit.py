from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.console import warn
from monitor.cli.options import AsOfOption, ConfigPath, FromOption, ModelOption, ToOption, time_option
from monitor.errors import InputError
from monitor.progress import step


def command(
    config_path: ConfigPath,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.", show_default=False)],
    model: ModelOption = None,
    start: FromOption = None,
    end: ToOption = None,
    as_of: AsOfOption = None,
) -> None:
    """Write a report on whether each model was stable, and what to do if it was not.

    It writes the report as report.html, the metrics as windows.csv, and the verdicts as findings.json. If there is a
    state, it reads the event log from it, and the windows whose rows have expired. It does not change the state.

    Example: recallwatch audit config.yml --out audits/q1 --from 2026-01-01 --to 2026-04-01
    """
    from monitor.cli.selection import Selection
    from monitor.config import FileSet
    from monitor.errors import printable
    from monitor.report.audit import audit_model, write_report
    from monitor.report.audit.data import AuditPeriod
    from monitor.store.reader import read_state
    from monitor.windows import clock

    selection, now, periods = Selection.with_state(FileSet(config_path), model), clock(), {}
    for one in selection.models:
        first, last, moment = (
            time_option(flag, text, one.timezone)
            for flag, text in (("--from", start), ("--to", end), ("--as-of", as_of))
        )
        if first is not None and last is not None and last <= first:
            raise InputError("--to must be later than --from. It is exclusive.")
        periods[one.name] = AuditPeriod(first, last, now if moment is None else moment, is_as_of=moment is not None)
    with step("Auditing"):
        config = selection.config
        stored = read_state(config, periods)
        chapters = selection.each(lambda one: audit_model(config, one, stored.get(one.name), periods[one.name], warn))
        write_report(config, out, chapters, selection.down)
    for chapter in chapters:
        print(printable(f"{chapter.evidence.result.name}: {chapter.conclusion.verdict}"))
    print(out / "report.html")
    selection.exit()
