"""The time that `coursework grade` takes for a class, whose marks must all come out right.

python -m benchmarks.grading [SUBMISSIONS]
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import nbformat

from benchmarks.timing import table
from coursework import exercises
from coursework.exercises.exercise import Exercise

LESSON = Path(__file__).parents[1] / "notebooks" / "07-padding-masks.ipynb"
EXERCISES = [exercise for exercise in exercises.catalog() if exercise.lesson == 7]
CLASS_SIZE, TARGET_SECONDS, JOBS = 200, 600, 2

# Each is a change to the solution that a student might make.
SLIPS = {
    "length_mask": ("< lengths", "<= lengths"),
    "masked_mean": (".clip(1, None)", ""),
    "masked_softmax": ("-np.inf", "-1e9"),
    "attend": ("cw.where(mask[:, :, None], values, 0)", "values * mask[:, :, None]"),
    "safe_linear": ("cw.where(keep, x, 0)", "x"),
}
ANSWERS = {"right": 70, "wrong": 15, "untouched": 9, "typo": 3, "syntax error": 3}
# A cell that costs no mark, and what the row must say of it. One student in 50 has each accident.
ACCIDENTS = {
    "endless loop": ("while True:\n    pass", "timed out"),
    "memory": ("hoard = []\nwhile True:\n    hoard.append(np.ones(10**7))", "memory"),
    "killed kernel": ("import os\nos._exit(1)", "killed the kernel"),
    "input": ("name = input('Your name? ')", "waited for input"),
    "cut short": ("", "not valid JSON"),
}


def answer(exercise: Exercise, kind: str) -> str:
    source = exercise.solution_source
    return {
        "right": source,
        "wrong": source.replace(*SLIPS[exercise.name]),
        "untouched": exercise.stub,
        "typo": source.replace("cw.where", "cw.were").replace("cw.arange", "cw.arrange"),
        "syntax error": source.removesuffix(")") + "(",
    }[kind]


def submission(generator: random.Random, accident: str | None) -> tuple[str, list[int]]:
    """The whole lesson with its stored outputs, as a student leaves it, and the marks it earns."""
    notebook: Any = nbformat.read(LESSON, as_version=4)
    cells, marks = notebook.cells, []
    for exercise in EXERCISES:
        (kind,) = generator.choices(list(ANSWERS), list(ANSWERS.values()))
        (cell,) = [cell for cell in cells if cell.source == exercise.stub]
        cell.source = answer(exercise, kind)
        marks.append(int(kind == "right"))
    extras = ["print(cw.tensor([1.0, 2.0]).mean())", "scratch_work", EXERCISES[1].stub]
    extras = generator.sample(extras, generator.randrange(4))
    for source in [*extras, ACCIDENTS[accident][0]] if accident else extras:
        cells.insert(generator.randrange(2, len(cells)), nbformat.v4.new_code_cell(source))
    if generator.random() < 0.1:
        generator.shuffle(cells)
    text = nbformat.writes(notebook)
    return (text[: len(text) // 2], [0] * len(marks)) if accident == "cut short" else (text, marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", type=int, nargs="?", default=CLASS_SIZE)
    count, generator = parser.parse_args().submissions, random.Random(0)
    turns = dict(enumerate(ACCIDENTS, start=1))
    accidents = {f"s{number:03d}": turns.get(number % 50) for number in range(count)}
    with tempfile.TemporaryDirectory() as scratch:
        folder, grades, expected = Path(scratch, "class"), Path(scratch, "grades.csv"), {}
        folder.mkdir()
        for student, accident in accidents.items():
            text, expected[student] = submission(generator, accident)
            (folder / f"{student}.ipynb").write_text(text, encoding="utf-8")
        command = ["coursework", "grade", str(folder), "--out", str(grades), "--jobs", str(JOBS)]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], check=True, stdout=sys.stderr)
        seconds = time.perf_counter() - started
        with grades.open(encoding="utf-8-sig", newline="") as stream:
            rows = {row["student"]: row for row in csv.DictReader(stream)}

    def is_right(student: str) -> bool:
        row, accident = rows[student], accidents[student]
        said = ACCIDENTS[accident][1] in row["problems"] if accident else not row["problems"]
        marks = [int(row[exercise.name]) for exercise in EXERCISES]
        return said and marks == expected[student] and int(row["total"]) == sum(marks)

    if wrong := [student for student in expected if student not in rows or not is_right(student)]:
        sys.exit("\n".join(f"{s}: expected {expected[s]}, but got {rows.get(s)}" for s in wrong))
    header = ["Submissions", "Kernels at once", "Seconds", f"Target for {CLASS_SIZE}"]
    print(table(header, [[str(count), str(JOBS), f"{seconds:.0f}", str(TARGET_SECONDS)]]))
    seen = Counter(filter(None, accidents.values()))
    print(f"\nEvery row is right. Accidents: {', '.join(f'{k} {n}' for k, n in seen.items())}.")


if __name__ == "__main__":
    main()
