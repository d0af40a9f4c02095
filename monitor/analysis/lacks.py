"""What a comparison makes of the rows that one side has no answer for, and what it says of them."""

from dataclasses import dataclass

from monitor.analysis.omissions import OmittedRows
from monitor.wording import capitalised

MEND_REJECTED = (
    "Mend what leaves rows without a usable score or prediction: `recallwatch check` shows one of them. "
    "Then ask again, with the time of the mend as --from."
)


@dataclass(frozen=True, eq=False)
class Lacks:
    """What one side has no answer for."""

    name: str
    unanswered: OmittedRows
    unlogged: OmittedRows | None  # None unless the sides are paired

    @property
    def counts_as_missed(self) -> bool:
        """A few strays are left out, as the checks leave them out."""
        return self.unanswered.is_many_or_selective

    @property
    def skips_some_kinds(self) -> bool:
        """Then the shared rows do not stand for all. The log cannot say if it failed on the rest or never got them."""
        return self.unlogged is not None and self.unlogged.is_selective

    @property
    def faults(self) -> list[str]:
        """Sentences on what keeps the comparison from being taken at its word."""
        name, found = capitalised(self.name), []
        if self.counts_as_missed:
            found.append(
                f"{name} has no usable score or prediction for {self.unanswered.extent}, which count as missed."
            )
        if self.unlogged and self.skips_some_kinds:
            found.append(
                f"{name} did not log {self.unlogged.extent}. They are no random sample, so the figures may mislead."
            )
        return found

    @property
    def remarks(self) -> list[str]:
        """Sentences on rows that are left out, and bend nothing."""
        name, found = capitalised(self.name), []
        if self.unanswered.count and not self.counts_as_missed:
            found.append(f"{name} has no usable score or prediction for {self.unanswered.extent}, which are left out.")
        if self.unlogged and self.unlogged.count and not self.skips_some_kinds:
            found.append(
                f"{name} did not log {self.unlogged.extent}. They lean to no class or segment, and are left out: "
                "make sure that it did not fail on them."
            )
        return found

    @property
    def advice(self) -> list[str]:
        to_log = f"Have {self.name} score and log every row, or a random sample of them. Then ask again with --from."
        return [MEND_REJECTED] * self.counts_as_missed + [to_log] * self.skips_some_kinds

    def json(self) -> dict[str, object]:
        unlogged = self.unlogged.json() if self.unlogged and self.unlogged.count else None
        unanswered = self.unanswered.json() | {"missed": self.counts_as_missed} if self.unanswered.count else None
        return {"unanswered": unanswered, "unlogged": unlogged}
