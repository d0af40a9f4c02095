import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Annotated

import typer

from monitor.cli.analyses import Invocation, OneModelOption, one_model
from monitor.cli.options import (
    AsOfOption,
    ClassOption,
    ConfigPath,
    Format,
    FormatOption,
    FromOption,
    ToOption,
)
from monitor.progress import step

RowsOption = Annotated[int, typer.Option("--rows", metavar="N", help="How many rows you can review.")]


def command(
    config: ConfigPath,
    rows: RowsOption,
    model: OneModelOption = None,
    class_name: ClassOption = None,
    start: FromOption = None,
    end: ToOption = None,
    as_of: AsOfOption = None,
    output: FormatOption = Format.table,
) -> None:
    """Pick unlabelled rows to review, with the weights that make recall measurable.

    It picks likely misses more often. It also says how precise the recall will be, and how to feed the answers back.
    With CSV output, that advice goes to stderr. Asking twice gives the same rows, and a period that already has
    reviews is not sampled again.

    Example: recallwatch sample recallwatch.yml --rows 500 --from 2026-04-06 --to 2026-04-13 --format csv > review.csv
    """
    from monitor.analysis.reviews import choose_reviews
    from monitor.report.findings import render_finding
    from monitor.report.review_list import review_csv

    asked = Invocation.of(one_model(config, model), as_of, class_name, start, end)
    with step(f"Reading {asked.model.name}"):
        finding = choose_reviews(asked.model, asked.now, asked.scope, rows)
    [table] = finding.tables
    if output is not Format.csv:
        with_ids_as_text = [(*map(str, ids), weight) for *ids, weight in table.rows]
        render_finding(replace(finding, tables=(replace(table, rows=with_ids_as_text),)), output)
        return
    sys.stdout.buffer.write(review_csv(table))
    sys.stdout.buffer.flush()
    with redirect_stdout(sys.stderr):
        render_finding(replace(finding, tables=()), Format.table)
