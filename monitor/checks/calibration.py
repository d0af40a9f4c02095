"""Evidence on calibration: drift from the baseline's odds, and a ceiling on ECE."""

import numpy as np

from monitor.checks import sentences
from monitor.checks.batch import BINS, SIDES, Part, Steps
from monitor.checks.entries import Entries
from monitor.checks.evidence import Evidence, Reading, Target
from monitor.checks.left_out import entries_of
from monitor.checks.tails import CLEAR_LEVEL, RAISE_LEVEL, any_too_many, normal_score, poisson_excess
from monitor.stats.calibration import OddsBins, OddsComparison, Reliability, log_ratio
from monitor.stats.ragged import ratio
from monitor.stats.sketch import CALIBRATION_EDGES, RELIABILITY_BINS, bin_sums, calibration_bin
from monitor.stats.variation import Trials, Variation
from monitor.tables import Bools, Floats, Ints
from monitor.windows import DAY, HOUR
from monitor.wording import percent

# How the significance level is split among the five contrasts, per direction. A shift at all scores is the commonest
# kind of drift, so it gets the most.
_SHARES = (0.1, 0.04, 0.01, 0.01, 0.01)
_SCREEN_LEVEL = 0.05  # with the shares above, 0.5% for a shift at all scores
_QUIET_LEVEL = 0.25  # to clear, a shift at all scores must no longer be significant at 5%
_LONGEST_DAYS = 64
_ALL, _TILT, _THIRDS, _LOWER_HALF = 0, 1, slice(2, 5), 5  # indexes of the contrasts, and of the rows of `_groups`


def compare_odds(sums: Floats, reference: Floats) -> OddsComparison:
    """Compares the odds in each bin with the reference's, at effective sizes. Both are rows of `Steps.binned`."""
    shared = _filled_bins(reference)  # a bin that is empty in the reference has nothing to compare with
    bins = [(side[:, SIDES + shared], side[:, SIDES + BINS + shared]) for side in (sums, reference)]
    positives, negatives = (one + other for one, other in zip(*bins, strict=True))
    rate = positives / np.maximum(positives + negatives, 1e-300)
    own, usual = _units(sums), _units(reference)
    # A few cases may by chance include no heavily weighted one, which would understate the variance. So assume at least
    # the reference's ratio of case weight to non-case weight.
    own[:, 0] = np.maximum(own[:, 0], own[:, 1] * usual[:, 0] / usual[:, 1])
    units = _blend(own, rate), _blend(usual, rate)
    return OddsComparison.of(*(OddsBins((a + c) / unit, a / unit) for (a, c), unit in zip(bins, units, strict=True)))


def _filled_bins(sums: Floats) -> Ints:
    return np.flatnonzero(sums[:, SIDES:].reshape(-1, BINS).any(axis=0))


def _units(sums: Floats) -> Floats:
    """(N, 2): the weight of one effective positive and negative. If one side has no rows, it copies the other."""
    units = ratio(sums[:, 3:SIDES], sums[:, 1:3])
    return np.where(units > 0, units, np.where(units[:, ::-1] > 0, units[:, ::-1], 1))


def _blend(units: Floats, rate: Floats) -> Floats:
    """The weight of one effective row in each bin, between those of a positive and a negative.

    It leans to whichever side is rarer in the bin, because that side causes most of the variance.
    """
    return units[:, :1] + rate * (units[:, 1:] - units[:, :1])


def reliability_terms(steps: Steps, class_index: int) -> Floats:
    bins = Reliability.of(steps.tables(class_index))
    return np.hstack((steps.sides[:, class_index], bins.weight, bins.expected, bins.observed))


def ece_with_noise(sums: Floats, inflation: Floats | float = 1.0) -> tuple[Floats, Floats, Floats]:
    """From rows of `reliability_terms`: ECE, an upper bound on its bias from noise, and its standard error."""
    weight, expected, observed = np.split(sums[:, SIDES:], 3, axis=1)
    rates = np.clip(np.stack((expected, observed)) / np.maximum(weight, 1e-300), 0, 1)
    # Use the predicted or the observed rate, whichever gives the larger variance.
    variance = (weight * rates * (1 - rates) * _blend(_units(sums), rates)).max(axis=0)
    total, overall = weight.sum(axis=1), variance.sum(axis=1)
    # An unusual day shifts all bins together, so each bin gets only its share of the inflation.
    variance *= 1 + np.reshape(inflation - 1, (-1, 1)) * variance / np.maximum(overall, 1e-300)[:, None]
    bias = ratio(np.sqrt(2 / np.pi * variance).sum(axis=1), total)
    return Reliability(weight, expected, observed).ece(), bias, ratio(np.sqrt(overall * inflation), total)


def surely_over(sums: Floats, limit: float, inflation: Floats | float = 1.0) -> Bools:
    ece, bias, error = ece_with_noise(sums, inflation)
    return ece - bias - normal_score(RAISE_LEVEL) * error > limit


def _as_coin_tosses(sums: Floats, rows: Floats, expected: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """Restates each bin's excess of cases as (heads, tosses) of a fair coin with the same variance."""
    rate = np.clip(np.nan_to_num(ratio(expected + observed, 2 * rows)), 0, 1)
    unit = _blend(_units(sums), rate)
    tosses = 4 * rows * rate * (1 - rate) / unit
    return tosses / 2 + (observed - expected) / unit, tosses


class CalibrationDrift(Evidence):
    """Tests whether the odds of a case at a given score have moved from the baseline's.

    The limit is on the log odds ratio. Five contrasts are tested: all scores, the tilt (the upper half of the scores
    against the lower), and each third of the scores.
    """

    def __init__(self, target: Target, total: Steps, windows: Steps) -> None:
        """`total` is the pooled baseline, and `windows` are its windows."""
        index, width = target.class_index, target.model.window.nominal
        self._reference = reference = total.binned(index)
        super().__init__(target, reference.shape[1])
        self.longest = 2 ** (_LONGEST_DAYS * max(1, DAY // max(width, HOUR)) - 1).bit_length()
        self._bins, tables = _filled_bins(reference), total.tables(index)
        positives, rows = (side[0] for side in self._by_bin(reference))
        scores = bin_sums(
            tables, calibration_bin(tables.score), BINS, tables.score * (tables.positives + tables.negatives)
        )
        self._usual_rate, self._usual_score = positives / rows, scores[0, self._bins] / rows
        self._usual_groups = _groups(compare_odds(reference, reference))
        self._baseline_inflation = self._inflation_of(windows) if len(windows.runs) > 1 else np.ones(len(_SHARES))
        self._quantiles = total.batch.quantiles
        self._by_contrast: Trials | None = None

    def trials(self) -> Trials:
        """One series per contrast, because a day can move high and low scores apart without changing the total."""
        if self._by_contrast is None or self._by_contrast.start is not self.entries.start:
            each = np.arange(len(self.totals))
            self._by_contrast = self._contrasted(self.entries, self.totals.over(each, each + 1))
        return self._by_contrast

    def measure(self, part: Part) -> tuple[Entries, Floats]:
        return self._measure(part.steps)

    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        return self._differ(sums, inflation, _SCREEN_LEVEL, self.limit)

    def raises(self, first: int, stop: int) -> bool:
        return self._differs(first, stop, RAISE_LEVEL, self.limit)

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        """To clear, no shift over half the limit may be significant. A shift near the limit then stays one ticket."""
        if abs(self._contrasts(*self._stretch(first, stop))[2][0, _ALL]) > self.limit:
            return False
        return not self._differs(first, stop, _QUIET_LEVEL, self.limit / 2)

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        sums, inflation = self._stretch(first, stop)
        excess, variance, shift = (row[0] for row in self._contrasts(sums, inflation))
        strength = poisson_excess(variance + excess, variance) * (np.abs(shift) > self.limit) * (not settled)
        clearest = int(strength.argmax())
        positives, rows = (side[0] for side in self._by_bin(sums))
        extra = positives - rows * self._usual_rate
        # Report one third of the scores. Over all scores, the many rows with a near-certain outcome would hide the
        # change.
        thirds = (third for third in self._usual_groups[_THIRDS] if third.any())
        chosen = max(thirds, key=lambda third: (abs(third @ extra), third @ rows))
        scored, seen, usual = ratio(
            np.array([rows * self._usual_score, positives, rows * self._usual_rate]) @ chosen, rows @ chosen
        )
        words = sentences.odds(
            self._scores_in_words(scored, chosen), seen, usual, tilt=shift[_TILT] if clearest == _TILT else None
        )
        chance = " (perhaps by chance)" if settled and abs(shift[_ALL]) > self.limit else ""
        return Reading(float(shift[_ALL]), bool(strength.any()), words + chance)

    def _scores_in_words(self, mean: float, chosen: Floats) -> str:
        """Describes the scores in the chosen bins: their mean, or their range if they are raw scores."""
        if not self._quantiles:
            return percent(mean)
        index, bins = self.target.class_index, self._bins[chosen > 0]
        shares = np.concatenate(([0], CALIBRATION_EDGES, [1]))[[bins[0], bins[-1] + 1]]
        low, high = sorted(self.target.model.as_logged(self._quantiles[index].score_at(one), index) for one in shares)
        return f"from {low:.4g} to {high:.4g}"

    def _measure(self, steps: Steps) -> tuple[Entries, Floats]:
        sums = steps.binned(self.target.class_index)
        heads, tosses = self._tosses(sums)
        return entries_of(steps, self.target.class_index, heads[:, _ALL], tosses[:, _ALL]), sums

    def _tosses(self, sums: Floats) -> tuple[Floats, Floats]:
        """(N, 5) by contrast, as in `_contrasts`."""
        positives, rows = self._by_bin(sums)
        by_bin = _as_coin_tosses(sums, rows, rows * self._usual_rate, positives)
        heads, tosses = (column @ self._usual_groups.T for column in by_bin)
        heads[:, _TILT] += tosses[:, _LOWER_HALF] - heads[:, _LOWER_HALF]
        tosses[:, _TILT] += tosses[:, _LOWER_HALF]
        return heads[:, :-1], tosses[:, :-1]

    def _contrasted(self, entries: Entries, sums: Floats) -> Trials:
        heads, tosses = self._tosses(np.maximum(sums, 0))
        by_hour = np.broadcast_to(entries.by_hour[:, None], tosses.shape)
        return Trials(entries.start, entries.end, heads, tosses, np.ones(tosses.shape, bool), by_hour)

    def _inflation_of(self, baseline: Steps) -> Floats:
        trials = self._contrasted(*self._measure(baseline))
        variation, size = Variation(self.target.model.calendar, trials), trials.size
        factors = np.maximum(variation.by_day(trials.settled, with_hindsight=True), variation.by_hour)
        return np.fmax(ratio((factors * size).sum(axis=0), size.sum(axis=0)), 1)

    def _by_bin(self, sums: Floats) -> tuple[Floats, Floats]:
        """The weights of the positives and of all rows, in the bins that the baseline has."""
        positives = sums[:, SIDES + self._bins]
        return positives, positives + sums[:, SIDES + BINS + self._bins]

    def _stretch(self, first: int, stop: int) -> tuple[Floats, Floats]:
        return self.totals.over(first, stop)[None], self.allowance.of(first, stop)[None]

    def _differs(self, first: int, stop: int, level: float, limit: float) -> bool:
        return bool(self._differ(*self._stretch(first, stop), level, limit)[0])

    def _differ(self, sums: Floats, inflation: Floats, level: float, limit: float) -> Bools:
        excess, variance, shift = self._contrasts(sums, inflation)
        return any_too_many(variance + excess * (np.abs(shift) > limit), variance, [level * share for share in _SHARES])

    def _contrasts(self, sums: Floats, inflation: Floats) -> tuple[Floats, Floats, Floats]:
        """(N, 5) excess cases, their variances and log odds ratios, for all scores, the tilt and the three thirds."""
        comparison = compare_odds(sums, self._reference)
        terms = np.stack((comparison.excess, comparison.variance, comparison.higher, comparison.lower), axis=-1)
        totals = self._usual_groups @ terms
        totals[:, _TILT] += totals[:, _LOWER_HALF, [0, 1, 3, 2]] * [-1, 1, 1, 1]  # the upper half against the lower
        excess, variance, higher, lower = np.moveaxis(totals[:, :-1], -1, 0)
        # The smaller of the two samples causes most of the variance, so its inflation weighs more. The baseline may
        # have been calm by chance, so its inflation is at least that of the stretch.
        own, usual = sums[:, 1:3].sum(axis=1, keepdims=True), self._reference[0, 1:3].sum()
        both = (usual * inflation + own * np.maximum(inflation, self._baseline_inflation)) / (own + usual)
        return np.abs(excess) / both, variance / both, log_ratio(higher, lower)


def _groups(comparison: OddsComparison) -> Floats:
    """(6, bins) masks: all bins, the upper half, the three thirds and the lower half.

    The halves and thirds hold equal shares of the statistical information, not of the rows.
    """
    [position] = comparison.position()
    low, high, upper = position < 1 / 3, position >= 2 / 3, position >= 0.5
    return np.stack((np.ones_like(low), upper, low, ~(low | high), high, ~upper), dtype=float)


class EceCeiling(Evidence):
    """ECE sums the absolute gaps of ten noisy bins, so it is biased upwards on few rows. The bias is subtracted."""

    def __init__(self, target: Target) -> None:
        super().__init__(target, SIDES + 3 * RELIABILITY_BINS)

    def measure(self, part: Part) -> tuple[Entries, Floats]:
        sums = reliability_terms(part.steps, self.target.class_index)
        heads, tosses = _as_coin_tosses(sums, *np.split(sums[:, SIDES:], 3, axis=1))
        return entries_of(part.steps, self.target.class_index, heads.sum(axis=1), tosses.sum(axis=1)), sums

    def screen(self, sums: Floats, inflation: Floats) -> Bools:
        return surely_over(sums, self.limit, inflation)

    def raises(self, first: int, stop: int) -> bool:
        return bool(self.suspects(np.array([first]), np.array([stop]))[0])

    def clears(self, first: int, stop: int, incident_first: int, quiet: int) -> bool:
        ece, _, error = self._ece(first, stop, self.allowance.of(first, stop))
        return ece + normal_score(CLEAR_LEVEL) * error < self.limit

    def read(self, first: int, stop: int, *, settled: bool = False) -> Reading:
        # No inflation, so an excess that daily variation may explain still shows as `below`.
        ece, bias, error = self._ece(first, stop, 1.0)
        return Reading(ece, ece - bias - error > self.limit, sentences.ece(ece, bias))

    def _ece(self, first: int, stop: int, inflation: Floats | float) -> list[float]:
        return [column.item() for column in ece_with_noise(self.totals.over(first, stop)[None], inflation)]
