"""Judge a function: attempted, runs, shape and type, values, invariants, gradients, cost.

Each stage goes through the examples from the smallest up, and the first failure is the verdict.
"""

import dis
import inspect
import math
import textwrap
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from coursework.errors import NotRecordable
from coursework.exercises.exercise import Example, Exercise, Function, Mistake
from coursework.exercises.interrupts import interruptible
from coursework.exercises.results import snapshot
from coursework.exercises.tracebacks import describe_error
from coursework.exercises.trial import Trial, attempt
from coursework.exercises.verdict import Status, Verdict

_DOES_NOTHING = {"NOP", "LOAD_CONST", "RETURN_VALUE", "RETURN_CONST"}
HOW_TO_START = "Write the function's body, run its cell, then run this one again."


@dataclass(frozen=True, eq=False)
class Case:
    example: Example
    promise: str | None  # of the invariant that it tests, if any
    expected: Trial
    actual: Trial


def _same_result(a: Trial, b: Trial) -> bool:
    if a.error is not None or b.error is not None:
        # Many slips share a type, so the messages must begin alike too. A recording's names a file.
        same_words = isinstance(a.error, NotRecordable) or str(a.error)[:24] == str(b.error)[:24]
        return type(a.error) is type(b.error) and same_words
    return bool(a.result.same_as(b.result))


def _same_gradients(a: Trial, b: Trial) -> bool:
    return _same_result(a, b) and all(
        name in a.gradients and a.gradients[name].same_as(gradient)
        for name, gradient in b.gradients.items()
    )


def _same_cost(kind: str) -> Callable[[Trial, Trial], bool]:
    return lambda a, b: _same_result(a, b) and len(a.spent(kind)) == len(b.spent(kind))


def _same_bytes_read(a: Trial, b: Trial) -> bool:
    first, second = ([event.nbytes for event in trial.spent("readback")] for trial in (a, b))
    return _same_result(a, b) and first == second


def _same_memory(a: Trial, b: Trial) -> bool:
    return _same_result(a, b) and math.isclose(a.peak_bytes, b.peak_bytes, rel_tol=0.25)


def _table(rows: Mapping[str, object]) -> str:
    width = max(map(len, rows)) + 2
    return "\n".join(
        name.ljust(width) + textwrap.indent(str(value), " " * width).lstrip()
        for name, value in rows.items()
    )


def _shown(argument: object) -> object:
    return argument if isinstance(argument, bool) else snapshot(argument)


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def _is_empty(function: Function) -> bool:
    """Whether the body is only `pass`, `...` or a docstring."""
    return inspect.isfunction(function) and all(
        instruction.opname == "RESUME"
        or (instruction.opname in _DOES_NOTHING and instruction.argval is None)
        for instruction in dis.get_instructions(function)
    )


def _name_of(function: Function) -> str | None:
    return getattr(function, "__name__", None)


def _raiser(error: BaseException | None) -> str | None:
    """The name of the function whose own line raised."""
    frames = [] if error is None else traceback.extract_tb(error.__traceback__)
    return frames[-1].name if frames else None


class Grading:
    def __init__(self, exercise: Exercise, function: Function) -> None:
        self.exercise, self.function = exercise, function
        generator = np.random.default_rng(0)
        groups = [
            (None, exercise.examples),
            *[(i.promise, i.examples) for i in exercise.invariants],
        ]
        self.cases = [
            Case(
                example,
                promise,
                attempt(exercise, exercise.solution, example),
                attempt(exercise, function, example),
            )
            for promise, examples in groups
            for example in examples(generator)
        ]

    def failures(self) -> Iterator[Verdict]:
        ordinary = [case for case in self.cases if case.promise is None]
        special = [case for case in self.cases if case.promise is not None]
        stages: list[tuple[Callable[[Case], Verdict | None], list[Case]]] = [
            (self.attempted, self.cases[:1]),
            (self.own_work, self.cases),
            *[(stage, ordinary) for stage in (self.runs, self.shape_and_type, self.values)],
            *[(stage, special) for stage in (self.runs, self.shape_and_type, self.values)],
            (self.inputs_kept, self.cases),
            (self.gradients, self.cases),
            (self.cost, self.cases),
            (self.bytes_read, self.cases),
            (self.size, self.cases),
            (self.memory, self.cases),
        ]
        for stage, cases in stages:
            yield from (verdict for verdict in map(stage, cases) if verdict is not None)

    def attempted(self, case: Case) -> Verdict | None:
        # Not a subclass, such as the one that input() raises where nobody can answer it.
        if type(case.actual.error) is NotImplementedError or _is_empty(self.function):
            summary = f'{HOW_TO_START} Stuck? Try `exercises.hint("{self.exercise.name}")`.'
            if (unwritten := _raiser(case.actual.error)) not in (None, _name_of(self.function)):
                summary = f"It calls `{unwritten}`, which is not written yet. Solve that first."
            return Verdict(self.exercise.name, "unattempted", summary)
        return None

    def own_work(self, case: Case) -> Verdict | None:
        if case.actual.forbidden_call is None:
            return None
        summary = (
            f"This calls the built-in `{case.actual.forbidden_call}`, which is what the exercise "
            "asks you to build. Make it from smaller operations."
        )
        return Verdict(self.exercise.name, "wrong", summary)

    def runs(self, case: Case) -> Verdict | None:
        if case.actual.error is None:
            return None
        who = (
            "Your function, or the use of its result,"
            if self.exercise.scenario
            else "Your function"
        )
        summary = f"{who} raised an error on this input."
        return self.report(
            "crashed", case, summary, _same_result, describe_error(case.actual.error)
        )

    def shape_and_type(self, case: Case) -> Verdict | None:
        expected, actual = case.expected.result, case.actual.result
        if actual.fits(expected):
            return None
        summary = f"Expected {expected.describe()}, but got {actual.describe()}."
        if expected.parts and actual.parts and len(expected.parts) != len(actual.parts):
            summary = f"Expected {len(expected.parts)} items, but got {len(actual.parts)}."
            sides = _table({"expected": expected, "yours": actual})
            return self.report("wrong", case, summary, _same_result, sides)
        return self.report("wrong", case, summary, _same_result)

    def values(self, case: Case) -> Verdict | None:
        if _same_result(case.actual, case.expected):
            return None
        summary = "The numbers are not the expected ones."
        if case.promise:
            summary = f"Right on ordinary inputs, but remember: {case.promise}."
        expected, actual = case.expected.result, case.actual.result
        if actual.has_nan and not expected.has_nan and not case.promise:
            summary += " Yours include NaN, as from `0 / 0`, `0 * inf` or the log of a negative."
        sides = {"expected": expected, "yours": actual}
        if self.exercise.parts:
            sides = {
                f"{side} {name}": result.parts[index]
                for index, name in enumerate(self.exercise.parts)
                for side, result in (("expected", expected), ("your", actual))
            }
        return self.report("wrong", case, summary, _same_result, _table(sides))

    def inputs_kept(self, case: Case) -> Verdict | None:
        # What the solution writes to, such as a parameter that it updates, is meant to change.
        meant = {name for other in self.cases for name in other.expected.changed_inputs}
        if not (changed := case.actual.changed_inputs - meant):
            return None
        summary = (
            f"The result is right, but your function changed `{min(changed)}`, which its caller "
            "still needs. Operators such as `+=` write in place: use `x = x + ...`."
        )
        return self.report("wrong", case, summary, None)

    def gradients(self, case: Case) -> Verdict | None:
        if (error := case.actual.gradient_error) is not None:
            summary = "The values are right, but `backward()` through them raised an error."
            return self.report("crashed", case, summary, None, describe_error(error))
        for name, expected in case.expected.gradients.items():
            actual = case.actual.gradients[name]
            if actual.same_as(expected):
                continue
            summary = f"The values are right, but the gradient of `{name}` is not."
            if actual.values is None:
                summary = (
                    f"The values are right, but no gradient reaches `{name}`. Autograd cannot "
                    "follow `.numpy()`, `.item()` or `.detach()`, so stay with tensor operations."
                )
            sides = _table({"expected gradient": expected, "yours": actual})
            return self.report("wrong", case, summary, _same_gradients, sides)
        return None

    def cost(self, case: Case) -> Verdict | None:
        for kind, allowed in self.exercise.budget.items():
            spent = case.actual.spent(kind)
            if len(spent) <= allowed:
                continue
            summary = (
                f"The answer is right, but it took {_count(len(spent), kind)}, "
                f"and this exercise allows {allowed or 'none'}."
            )
            by_line = Counter((event.lineno, event.source) for event in spent)
            lines = [
                f"line {lineno}, {_count(count, kind)}:\n    {source}"
                for (lineno, source), count in by_line.items()
            ]
            return self.report("too_costly", case, summary, _same_cost(kind), "\n".join(lines))
        return None

    def bytes_read(self, case: Case) -> Verdict | None:
        allowed = self.exercise.max_bytes_read
        for event in case.actual.spent("readback"):
            if allowed is not None and event.nbytes > allowed:
                summary = (
                    f"The answer is right, but it reads back {event.nbytes:,} bytes, "
                    f"and this exercise allows {allowed}."
                )
                where = f"line {event.lineno}:\n    {event.source}"
                return self.report("too_costly", case, summary, _same_bytes_read, where)
        return None

    def size(self, case: Case) -> Verdict | None:
        if not self.exercise.lean:
            return None
        allowed = max(math.prod(event.shapes[0]) for event in case.expected.events)
        for event in case.actual.spent("kernel"):
            if math.prod(event.shapes[0]) > 2 * allowed:
                summary = (
                    f"The answer is right, but on the way it makes a tensor of shape "
                    f"{event.shapes[0]}, far larger than it needs."
                )
                where = f"line {event.lineno}:\n    {event.source}"
                return self.report("too_costly", case, summary, None, where)
        return None

    def memory(self, case: Case) -> Verdict | None:
        margin = self.exercise.memory_margin
        if margin is None or case.actual.peak_bytes <= margin * case.expected.peak_bytes:
            return None
        summary = (
            f"The answer is right, but at its peak it holds {case.actual.peak_bytes:,} bytes on "
            f"the device, and this exercise allows {margin * case.expected.peak_bytes:,.0f}."
        )
        return self.report("too_costly", case, summary, _same_memory)

    def diagnose(self, failed: Case, alike: Callable[[Trial, Trial], bool]) -> Mistake | None:
        """The known mistake that behaves as the learner's does, and not by luck on one input."""
        evidence = [case for case in self.cases if case.promise in (None, failed.promise)]
        others = [case for case in self.cases if case not in evidence]

        def agrees(mistake: Mistake, case: Case) -> bool:
            return alike(case.actual, attempt(self.exercise, mistake.function, case.example))

        likely = [m for m in self.exercise.mistakes if all(agrees(m, case) for case in evidence)]
        return max(likely, key=lambda m: sum(agrees(m, case) for case in others), default=None)

    def report(
        self,
        status: Status,
        case: Case,
        summary: str,
        alike: Callable[[Trial, Trial], bool] | None,
        evidence: str = "",
    ) -> Verdict:
        mistake = None if alike is None else self.diagnose(case, alike)
        if case.actual.returned_none and not case.expected.returned_none:
            summary += " Is a `return` missing?"
        if mistake is not None:
            summary += f"\n{mistake.explanation}"
        elif any(event.op.startswith(("np.", "asarray")) for event in case.actual.events):
            summary += (
                "\nAn `np.` function reads a tensor back, whole, and leaves the engine"
                + (", so gradients cannot follow it" if self.exercise.differentiate else "")
                + ". Stay on the device, with slices, operators and methods such as `.sum()`."
            )
        scenario = self.exercise.scenario
        sections = [
            textwrap.fill(scenario.description, 80) if scenario else "",
            _table({name: _shown(value) for name, value in case.example.items()}),
            evidence,
            case.actual.printed and f"It printed:\n{case.actual.printed.rstrip()}",
        ]
        details = "\n\n".join(filter(None, sections))
        name = None if mistake is None else mistake.name
        return Verdict(self.exercise.name, status, summary, details, name)


def _signature_problem(exercise: Exercise, function: Function) -> Verdict | None:
    wanted = exercise.parameters
    try:
        inspect.signature(function).bind(*wanted)
    except TypeError as error:
        summary = f"It is called as `{exercise.name}({', '.join(wanted)})`, which fails: {error}."
        return Verdict(exercise.name, "crashed", summary)
    except ValueError:
        pass  # a function written in C may have no signature to look at
    return None


@interruptible
def grade(exercise: Exercise, function: Function) -> Verdict:
    if (problem := _signature_problem(exercise, function)) is not None:
        return problem
    grading = Grading(exercise, function)
    checked = f"Right on all {len(grading.cases)} inputs"
    if exercise.differentiate:
        checked += ", gradients included"
    for kind in exercise.budget:
        most = max(len(case.actual.spent(kind)) for case in grading.cases)
        checked += f", with {_count(most, kind)}"
    return next(grading.failures(), Verdict(exercise.name, "passed", f"{checked}."))
