"""Follows a lead: which of its rates fell, by the labels or by the flags."""

from collections.abc import Iterator
from dataclasses import replace

from monitor.analysis.explain.brief import Brief
from monitor.analysis.explain.falls import SURE_OF_ONE_OF_MANY, Fall, FallSearch
from monitor.analysis.explain.ground import Ground, arrival_of
from monitor.analysis.explain.leads import Lead
from monitor.analysis.explain.rates import Metric, Rate
from monitor.windows import Span

_METRICS: dict[str, tuple[Metric, ...]] = {
    **{metric: (metric,) for metric in ("recall", "precision", "specificity", "accuracy")},
    **dict.fromkeys(("f1", "pr_auc", "roc_auc"), ("recall", "precision")),
}


def fall_in(brief: Brief, lead: Lead) -> Fall | None:
    """Settled labels speak first. Where there are none, the flags do, and the labels that have come so far."""
    part, incident, search = lead.part, brief.incident, lead.search
    name = search.model.classes[lead.class_index]
    is_own = incident is not None and lead.segment == brief.segment and incident.class_name in (None, name)
    metrics = _METRICS.get(incident.metric) if incident and is_own else None
    told = replace(search, incident=incident) if is_own else search
    rates = [Rate(metric, lead.class_index) for metric in metrics or ("recall",)]

    def settled() -> Iterator[Fall | None]:
        return ((told if metrics else search).find(rate, part.history(rate)) for rate in rates)

    def provisional() -> Iterator[Fall | None]:
        if part.unsettled_since is not None:
            lately = replace(told if metrics else search, lasts_from=part.unsettled_since)
            yield from (lately.find(rate, part.so_far(rate)) for rate in rates)

    def flags() -> Iterator[Fall | None]:
        yield _fall_of_flags(part, lead.class_index, told if incident and incident.kind == "output" else search)

    ways = (settled, provisional, flags) if metrics else (settled, flags, provisional)
    real = (fall for way in ways for fall in way() if fall is not None and fall.is_real)
    arrival = arrival_of(lead.ground.rows)  # a fall of the earlier versions' rows alone is not this one's
    return next((fall for fall in real if arrival is None or fall.contrast.after.time[-1] >= arrival), None)


def _fall_of_flags(part: Ground, class_index: int, search: FallSearch) -> Fall | None:
    """Unless settled labels show that the cases left with the flags."""
    rate, recall = Rate("flag_rate", class_index), Rate("recall", class_index)
    fall = search.find(rate, part.history(rate))
    if fall is None or not fall.is_real or part.labels_are_selected:
        return fall
    by_labels = search.at(recall, part.history(recall), fall.span)
    if by_labels.contrast.sureness >= search.sure:
        return replace(by_labels, is_real=True)
    is_settled = 2 * len(part.settled.between(*fall.span)) > len(part.rows.between(*fall.span))
    has_settled = is_settled or part.unsettled_since is None
    return None if has_settled and by_labels.contrast.has_enough else fall


def rate_around(lead: Lead, rate: Rate, span: Span | None, fall: Fall | None) -> Fall | None:
    if fall is not None and fall.rate == rate:
        return fall
    history = lead.part.history(rate)
    found = lead.search.find(rate, history) if span is None else lead.search.at(rate, history, span)
    return found if found is not None and found.contrast.has_enough else None


def new_flags(lead: Lead) -> Fall | None:
    part, rate = lead.part, Rate("flag_rate", lead.class_index)
    if part.unsettled_since is None:
        return None
    return replace(lead.search, sure=SURE_OF_ONE_OF_MANY).change_since(rate, part.history(rate), part.unsettled_since)
