"""Answers as text for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mien.cli.common import print_table

if TYPE_CHECKING:
    from mien.schemas import Answer, Decided, Identification, Verdict

HEADINGS = ("number", "start", "end", "person_id", "score", "cues", "reason", "box")
WHY = {
    "below_threshold": "not alike enough",
    "nothing_to_compare": "no enrolled sample is of this kind and passes the filters",
    "poor_input": "it does not show a whole person clearly",
    "ambiguous": "two people score almost alike",
}


def matched_id(answer: Verdict) -> str | None:
    return answer.matches[0].person_id if answer.decision == "match" else None


def verdict(answer: Decided, person_id: str | None = None) -> str:
    if answer.reason:
        return f"unknown: {WHY[answer.reason]}"
    return f"match{f': {person_id}' if person_id else ''}, by {' and '.join(answer.cues)}"


def rows(result: Identification) -> Iterator[tuple[object, ...]]:
    """Under `HEADINGS`. A stranger's row names nobody."""
    for number, seen in enumerate(result.people, 1):
        name, box = matched_id(seen), ",".join(map(str, seen.box))
        score, cues = seen.matches[0].score if name else None, " ".join(seen.cues)
        yield number, seen.start, seen.end, name, score, cues, seen.reason, box


def print_answer(answer: Answer | Identification) -> None:
    from mien.schemas import Answer

    if answer.damaged:
        print(f"The video is damaged; {answer.seconds:g} seconds of it were used.")
    if isinstance(answer, Answer):
        judged_by = f"threshold {answer.threshold:.3f}, model {answer.model_version}"
        print(f"{verdict(answer, matched_id(answer))} ({judged_by})")
        ranked = ((m.person_id, f"{m.score:.3f}", m.sample_id) for m in answer.matches)
        print_table(("person_id", "score", "sample_id"), ranked)
    elif answer.people:
        print_table(HEADINGS, rows(answer))
    else:
        print("Nobody is in view.")
