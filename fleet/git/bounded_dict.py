"""A dict that keeps only its latest entries."""

from typing import TypeVar

_Value = TypeVar("_Value")
_SIZE = 4096


class BoundedDict(dict[str, _Value]):
    def __setitem__(self, key: str, value: _Value) -> None:
        super().__setitem__(key, value)
        if len(self) > _SIZE:
            del self[next(iter(self))]
