from rich.cells import cell_len

from monitor.report.output import render
from tests.report.results import check, hostile_result, incident, result, snapshot


def printed(capsys, *results):
    render(snapshot(*results), "table")
    return capsys.readouterr().out


def test_the_verdict_comes_first_and_the_figures_follow(capsys):
    text = printed(capsys, result(checks=(check("breach"),), incidents=(incident(),)))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[0] == "BREACH m: the floor is breached"
    assert lines[1].startswith("BREACH recall floor of class 1") and "8 of 20" in lines[1]
    assert "baseline 2026-01-01 100% 0.942 0.833" in lines
    assert any(line.startswith("1 final 20 0.850 0.64-0.95 0.773") for line in lines)
    assert "decided by the rows before 2026-01-03 and is still open" in " ".join(lines)
    assert "`backtest` gives those dates" in " ".join(lines)


def test_drift_beside_a_page_is_said_to_open_no_ticket(capsys):
    drift = check("breach", kind="drift")
    assert "page covers its drift" in printed(capsys, result(checks=(check("breach"), drift)))
    assert "page covers its drift" not in printed(capsys, result(checks=(check(), drift)))


def test_of_several_models_the_worst_leads(capsys):
    text = printed(capsys, result(name="a"), result(name="b", checks=(check("unknown"),)))
    assert [line.split()[:2] for line in text.splitlines()[:2]] == [["UNKNOWN", "b:"], ["OK", "a:"]]


def test_rejections_are_shown(capsys):
    assert "Rejected: 2 bad_score" in printed(capsys, result(quality={"rejected": {"bad_score": 2}}))


def test_users_text_cannot_steer_the_terminal_or_widen_the_table(capsys):
    text = printed(capsys, hostile_result(), hostile_result("欺诈" * 90))
    assert "\x1b" not in text
    assert r"[red]%s\x1b[2J\n欺诈" in text
    assert max(map(cell_len, text.splitlines())) <= 80
