"""Names and figures as they read in a sentence."""

from collections.abc import Iterable

from monitor.checks.wording import name


def metric_name(metric: str) -> str:
    return name(metric).replace("_", " ")


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 'es' if noun.endswith('s') else 's'}"


def percent(share: float | None) -> str:
    if share is None:
        return "undefined"
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}".replace(".0%", "%")


def listing(items: Iterable[str], most: int = 4) -> str:
    """Such as "a, b and c"."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
