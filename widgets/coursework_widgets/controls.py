"""Controls. Each asks its lab for the present value, so there is no second copy to go stale."""

from collections.abc import Callable, Mapping, MutableSet, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any


@dataclass(frozen=True)
class Control:
    """The browser sees only the options' labels, and answers with an option's position."""

    kind: str
    label: str
    options: Mapping[str, Any]
    get: Callable[[], Any]
    set: Callable[[Any], object]
    colour: str | None = None
    # Controls of one group sit together, as an optimizer's switch and its rate do.
    group: str | None = None

    def describe(self) -> dict[str, Any]:
        names = ("kind", "label", "colour", "group")
        return {name: getattr(self, name) for name in names} | {"options": list(self.options)}

    def position(self) -> int | str | dict[str, Any] | None:
        if self.kind == "menu":
            return dict(self.get())
        if self.kind == "text":
            return str(self.get())
        # By their text, because NaN is an option and is not equal to itself.
        values, present = [repr(value) for value in self.options.values()], repr(self.get())
        return values.index(present) if present in values else None

    def choose(self, message: dict[str, Any]) -> None:
        if self.kind == "file":
            self.set((message["name"], message["data"], message["whole"]))
        elif self.kind == "menu":
            self.set(message["position"])
        elif self.kind == "text":
            self.set(message["text"])
        else:
            self.set(list(self.options.values())[message["position"]])


def slider(
    label: str,
    values: Sequence[float],
    get: Callable[[], float],
    set: Callable[[float], object],
    group: str | None = None,
) -> Control:
    return Control("slider", label, {f"{v:g}": v for v in values}, get, set, group=group)


def choice(
    label: str, options: Mapping[str, Any], get: Callable[[], Any], set: Callable[[Any], object]
) -> Control:
    return Control("choice", label, options, get, set)


def menu(
    label: str,
    labels: Callable[[], Mapping[str, str]],
    get: Callable[[], str],
    set: Callable[[str], object],
) -> Control:
    """A choice whose options can change, so each frame carries them. `labels` maps them to text."""

    def state() -> dict[str, Any]:
        options = labels()
        return {"options": list(options.values()), "chosen": list(options).index(get())}

    return Control("menu", label, {}, state, lambda position: set(list(labels())[position]))


def switch(
    label: str,
    get: Callable[[], bool],
    set: Callable[[bool], object],
    colour: str | None = None,
    group: str | None = None,
) -> Control:
    return Control("switch", label, {"off": False, "on": True}, get, set, colour, group)


def access(owner: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], object]]:
    """The `get` and `set` of a control that stands for one attribute."""
    return partial(getattr, owner, name), partial(setattr, owner, name)


def attribute(label: str, options: Mapping[str, Any], owner: object, name: str) -> Control:
    return choice(label, options, *access(owner, name))


def member(
    label: str,
    name: str,
    chosen: MutableSet[str],
    colour: str | None = None,
    group: str | None = None,
) -> Control:
    """A switch for whether `name` is in a set."""

    def turn(on: bool) -> None:
        (chosen.add if on else chosen.discard)(name)

    return switch(label, lambda: name in chosen, turn, colour, group)


def file(label: str, take: Callable[[str, bytes, bool], object]) -> Control:
    """`take` gets the file's name, its contents, and whether those are whole or only the start."""
    return Control("file", label, {}, lambda: None, lambda chosen: take(*chosen))


def text(label: str, get: Callable[[], str], set: Callable[[str], object]) -> Control:
    return Control("text", label, {}, get, set)


def button(label: str, press: Callable[[], object]) -> Control:
    return Control("button", label, {"press": True}, lambda: None, lambda _: press())
