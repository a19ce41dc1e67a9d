"""How a setting is declared: one field gives its default, its validation and its ROS parameter."""

import dataclasses
from typing import Any, TypeVar

from mono_depth_ros.errors import InputError

Group = TypeVar("Group", bound="Declared")


@dataclasses.dataclass(frozen=True)
class Spec:
    """One setting. Its type is that of its default; a tuple is a fixed number of floats."""

    name: str
    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = True  # Can change while frames flow.

    def check(self, value: Any) -> Any:
        """Return the value in this setting's type, or say why it does not fit."""
        if isinstance(self.default, tuple):
            if not isinstance(value, list | tuple) or len(value) != len(self.default):
                raise self._refuse(value, f"a list of {len(self.default)} numbers")
            return tuple(self._check_one(item, float) for item in value)
        return self._check_one(value, type(self.default))

    def _check_one(self, value: Any, kind: Any) -> Any:
        if kind is float and isinstance(value, int | float) and not isinstance(value, bool):
            value = float(value)
        if isinstance(value, bool) and str(value).lower() in self.choices:
            value = str(value).lower()  # YAML reads the choices true and false as booleans.
        if type(value) is not kind:
            names = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
            raise self._refuse(value, names[kind])
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise self._refuse(value, f"{self.limits[0]:g} to {self.limits[1]:g}")
        if self.choices and value not in self.choices:
            raise self._refuse(value, "one of " + ", ".join(self.choices))
        return value

    def _refuse(self, value: Any, expected: str) -> InputError:
        return InputError(f"{self.name} is {value!r}; set it to {expected}")


def setting(default: Any, description: str, **rules: Any) -> Any:
    """Declare a field of a `Declared` class; `rules` are the other fields of `Spec`."""
    return dataclasses.field(default=default, metadata={"description": description, **rules})


@dataclasses.dataclass(frozen=True)
class Declared:
    """Validated on construction, so `dataclasses.replace` checks a change before it is applied."""

    def __post_init__(self) -> None:
        for spec in self.specs():
            object.__setattr__(self, spec.name, spec.check(getattr(self, spec.name)))

    @classmethod
    def specs(cls) -> list[Spec]:
        """The declaration of every setting, in order."""
        return [Spec(f.name, f.default, **f.metadata) for f in dataclasses.fields(cls)]

    def group(self, kind: type[Group]) -> Group:
        """Only the settings of `kind`, a base of this class. Equal groups need no rebuilding."""
        return kind(**{field.name: getattr(self, field.name) for field in dataclasses.fields(kind)})
