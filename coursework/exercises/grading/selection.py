"""Which exercises a run grades."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from coursework.errors import InvalidArgument
from coursework.exercises import private
from coursework.exercises.exercise import Exercise
from coursework.exercises.grading.submissions import Notebook, Submission
from coursework.exercises.lessons import EXERCISES

OTHER_COLUMNS = ("student", "total", "problems")


@dataclass(frozen=True)
class Selection:
    exercises: tuple[Exercise, ...]
    private_file: Path | None = None

    @property
    def names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]


@cache
def _lessons_in(notebook: Notebook) -> set[int]:
    """A lone function called `accuracy` or `sample`, among other answers, is only a helper."""
    counts = Counter(entry.lesson for entry in EXERCISES if notebook.cell_defining(entry.name))
    return {lesson for lesson, count in counts.items() if count > 1} or set(counts)


def namesakes(notebook: Notebook, submission: Submission) -> set[str]:
    """The exercises that this student answers elsewhere. Lesson 10 has an `accuracy` of its own."""
    lessons = {lesson for other in submission.notebooks for lesson in _lessons_in(other)}
    elsewhere = lessons - _lessons_in(notebook)
    return {exercise.name for exercise in EXERCISES if exercise.lesson in elsewhere}


def choose(
    lessons: Iterable[int], private_file: Path | None, submissions: list[Submission]
) -> Selection:
    """With neither lessons nor a file, the lessons that were handed in."""
    chosen, known = set(lessons), {exercise.lesson for exercise in EXERCISES}
    if unknown := chosen - known:
        raise InvalidArgument(
            f"there is no lesson {min(unknown)}; they go from {min(known)} to {max(known)}"
        )
    if not chosen and private_file is None:
        notebooks = [notebook for entry in submissions for notebook in entry.notebooks]
        chosen = {lesson for notebook in notebooks for lesson in _lessons_in(notebook)}
        if not chosen:
            raise InvalidArgument(
                "no readable notebook defines an exercise of the course; "
                "say what to grade with --lessons or --exercises"
            )
    ours = [exercise for exercise in EXERCISES if exercise.lesson in chosen]
    if private_file is None:
        return Selection(tuple(ours))
    theirs = private.load_verified(private_file)
    taken = {*OTHER_COLUMNS, *(exercise.name for exercise in ours)}
    if clashes := taken & {exercise.name for exercise in theirs}:
        raise InvalidArgument(
            f"{private_file}: the grades have a column called {min(clashes)} already; "
            "give that exercise another name"
        )
    return Selection((*ours, *theirs), private_file.absolute())
