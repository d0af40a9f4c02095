"""Lines in equal rows accepted plus rows rejected, blank lines and headers aside."""

import json
import os
import random

import pytest

from monitor.config import load_config
from monitor.refresh.evaluation import evaluate
from monitor.refresh.refresher import Refresher
from tests.builders import model_config
from tests.sources.files.reading import at, parquet, save

SEEDS = range(int(os.environ.get("RECALLWATCH_SEEDS", "15")))
NAMES = ["id", "ts", "score", "label", "note"]
PREFIXES = ["", "#", "Total ", "suma", "mean.", "count@", "-- ", "(", "欺诈"]
CONFIG = """
models:
  m:
    predictions: {path: data, id: id, time: ts, score: score, label: label}
    classes: [0, 1]
    positive: 1
    threshold: 0.5
"""


def cells_of(dice, number):
    time = f"2026-01-{dice.randint(1, 28):02} 08:00:00"
    return [f"{dice.choice(PREFIXES)}{number}", time, str(dice.randrange(100) / 100), dice.choice("01"), "text"]


def spoil_a_value(dice, cells):
    column, value = dice.choice([(1, ""), (1, "Total"), (2, ""), (2, "high"), (2, "7")])
    return [*cells[:column], value, *cells[column + 1 :]]


def delimited_file(dice, first, count):
    """Its text, and how many of its lines are good rows."""
    mark = dice.choice(",;\t|")
    quote = dice.choice(['""', '\\"'])
    lines, good = [*dice.choice([[], [], ["Scores, weekly", ""]]), mark.join(NAMES)], 0
    bad_share = dice.choice([0, 0.05, 0.5])
    for number in range(first, first + count):
        cells = cells_of(dice, number)
        cells[-1] = dice.choice(["", "text", f'"a{mark} b"', f'"a {quote}b{quote} c"'])
        if number > first and dice.random() < bad_share:
            cells = dice.choice(
                [
                    cells[: dice.randint(1, 4)],
                    cells + ["extra"] * dice.choice([1, 1, 300]),
                    [*cells[:-1], '"left open'],
                    [*cells[:-1], '"closed" early'],
                    ["Total", "", "12.5", "3", ""],
                    ["", "", "", "", "a note"],
                    ["(12 rows)"],
                    ["# a comment"],
                    spoil_a_value(dice, cells),
                ]
            )
        else:
            good += 1
        lines.append(mark.join(cells))
        if dice.random() < bad_share / 4:
            lines.append(dice.choice(["", "  ", mark * 4, mark.join(NAMES)]))
    ends = dice.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    return "".join(line + dice.choice(ends) for line in lines), good


def json_file(dice, first, count):
    lines, good = [], 0
    bad_share = dice.choice([0, 0.05, 0.5])
    for number in range(first, first + count):
        cells = cells_of(dice, number)
        line = json.dumps(dict(zip(NAMES, cells, strict=True)))
        if number > first and dice.random() < bad_share:
            spoilt = json.dumps(dict(zip(NAMES, spoil_a_value(dice, cells), strict=True)))
            cut = line[: dice.randrange(1, len(line))]
            line = dice.choice([cut, spoilt, "{}", "null", "[1]", "7", "# a comment", '{"note": 1}', line + line])
        else:
            good += 1
        lines += [line, dice.choice(["", "  "])] if dice.random() < bad_share / 4 else [line]
    end = dice.choice(["\n", "\r\n"])
    return end.join(lines) + end, good


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("extension", "write"), [("csv", delimited_file), ("jsonl", json_file)])
def test_each_line_is_accepted_or_rejected(tmp_path, extension, write, seed):
    dice, lines, good = random.Random(seed), 0, 0
    for index in range(dice.randint(1, 3)):
        count = dice.choice([2, 30, 300])
        content, good_lines = write(dice, lines, count)
        save(tmp_path / f"data/{index}.{extension}", content if dice.random() < 0.7 else content.rstrip("\r\n"))
        lines, good = lines + count, good + good_lines
    result = evaluate(load_config(save(tmp_path / "config.yml", CONFIG)).models["m"], at("2026-03-01T00:00"))
    accepted = sum(int(version.windows.rows.sum()) for version in result.versions)
    assert (accepted, sum(result.quality.rejected.values())) == (good, lines - good)


@pytest.mark.parametrize("total", ["Total,2", "Total,", ",2", "Total"])
def test_a_totals_row_of_outcomes_is_rejected_or_unmatched(tmp_path, total):
    save(tmp_path / "p.parquet", parquet("SELECT range AS id, DATE '2026-01-05' AS ts, 0.9 AS score FROM range(3)"))
    save(tmp_path / "o.csv", f"id,label\n0,1\n1,0\n2,1\n{total}\n")
    model = model_config(
        tmp_path,
        predictions={"path": "p.parquet", "id": "id", "time": "ts", "score": "score"},
        outcomes={"path": "o.csv", "id": "id", "label": "label"},
        labels_complete_after="1d",
    )
    result = evaluate(model, at("2026-03-01T00:00"))
    assert result.versions[0].windows.labeled.sum() == 3
    assert result.quality.unmatched_outcomes + sum(result.quality.rejected.values()) == 1


def test_a_cut_last_value_is_read_again_when_its_file_changes(tmp_path):
    path = save(tmp_path / "p.csv", "ts,label,score\n2026-01-05,1,0.95\n2026-01-05,1,0", age=0)
    predictions = {"path": "p.csv", "time": "ts", "score": "score", "label": "label"}
    refresher, now = Refresher(model_config(tmp_path, predictions=predictions)), at("2026-03-01T00:00")
    refresher.refresh(now)
    with path.open("a") as file:
        file.write(".95\n2026-01-05,1,0")
    windows = refresher.refresh(now + 1).result.versions[0].windows
    assert (windows.rows.sum(), windows.predicted[:, 1].sum()) == (2, 2)
