"""After every refresh of a story, the results are those of an oracle that knows all of it.

RECALLWATCH_SEEDS=200 tells more stories, and RECALLWATCH_SEEDS=57:58 one of them. A failure prints its story.
"""

import pytest

from monitor.windows import HOUR
from tests.oracle import as_json, assert_same
from tests.upkeep import oracle
from tests.upkeep.story import SEEDS, Story

WITHOUT_MEMORY = [  # the sources alone tell what these should give
    Story.quiet_spell,
    Story.late_and_corrected_labels,
    Story.stray_labels,
    Story.repeated_ids,
    Story.erasure,
    Story.bad_import,
    Story.compaction,
]
EXPIRY = [Story.expiry_of_predictions, Story.expiry_of_outcomes]
OUTAGES = [Story.emptying_and_reloading, Story.replica_that_is_behind]


def shuffled(story, chapters):
    return [chapters[index] for index in story.random.permutation(len(chapters))]


def told(story, chapters):
    """Yields before each refresh, with the sources that are out."""
    print(story.settings, f"text ids: {story.text_ids}; outcomes expire by {story.outcomes_expire_by}", sep="\n")
    yield ()
    for chapter in chapters:
        print(chapter.__name__)
        yield from chapter(story)
        if story.pick([False, True]):
            print("a delivery")
            story.deliver(story.pick([5, 12, 24, 30]) * HOUR)
            yield ()


def assert_agree(entries, expected):
    found = oracle.found(entries)
    assert found["windows"].keys() == expected["windows"].keys()
    assert found["rejected"] == expected["rejected"]
    assert_same(found, expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_daemon_agrees_with_the_oracle_after_every_refresh(tmp_path, seed):
    with Story(tmp_path, seed) as story:
        chapters = shuffled(story, [*WITHOUT_MEMORY, *EXPIRY, *EXPIRY, story.pick(OUTAGES)])
        chapters += [Story.late_and_corrected_labels, Story.labels_for_frozen_days, story.pick(chapters)]
        killed_at = story.random.integers(1, len(chapters))
        for step, out in enumerate(told(story, chapters)):
            if step == killed_at:
                print("  a kill")
                story.kill(then_predict=not out)
            elif story.random.random() < 0.2:
                print("  a restart")
                story.stop()
            print("  a refresh")
            result = story.refresh()
            if out:
                assert result.quality.outage and result.quality.outage.source in out
            else:
                assert result.quality.outage is None
                expected = story.expected()
            assert_agree(as_json(result), expected)
            assert (result.quality.row_store_fault, result.quality.row_store_lost) == (None, None)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_oracle_agrees_with_evaluate_while_nothing_expires(tmp_path, seed):
    with Story(tmp_path, seed) as story:
        for _ in told(story, shuffled(story, WITHOUT_MEMORY)):
            assert_agree(story.evaluated(), story.expected())
