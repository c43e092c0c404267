"""What every model has: settings in the manner of scikit-learn, and a saved form."""

import inspect
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, Self, TypeVar

from ltddm import storage
from ltddm.errors import BadValue
from ltddm.storage import Archive, Arrays, Header, StrPath

M = TypeVar("M", bound="Model")


class Model(ABC):
    """The base of TDDM, LTDDM and Forecaster.

    A model's settings are the arguments of its constructor, which passes them all on to this
    one. Each is then an attribute. A subclass checks them, and says what it has learned.
    """

    def __init__(self, **params: Any) -> None:
        self._check(**params)
        vars(self).update(params)

    @abstractmethod
    def _check(self, **params: Any) -> None:
        """Refuse settings that cannot be used. It gets all of them, before any is changed."""

    @abstractmethod
    def _state(self) -> tuple[Header, Arrays]:
        """All that has been learned, as JSON values and as arrays of numbers."""

    @abstractmethod
    def _restore(self, header: Header, arrays: Arrays) -> None:
        """Give a new model, which has the same settings, the result of `_state`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as the constructor takes them. `deep` is for scikit-learn, and is ignored.

        >>> ltddm.LTDDM(hidden=3).get_params()["hidden"]
        3
        """
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change settings by name, and return the model. What it has learned is kept.

        >>> ltddm.LTDDM().set_params(cues="own")
        LTDDM(cues='own')
        """
        current = self.get_params()
        if unknown := params.keys() - current.keys():
            raise BadValue(f"{type(self).__name__} has no setting {min(unknown)!r}")
        self._check(**current | params)
        vars(self).update(params)
        return self

    def clone(self) -> Self:
        """A model with the same settings that has learned nothing.

        >>> ltddm.TDDM(seed=1).fit([0, 0, 1] * 5).clone()
        TDDM(seed=1)
        """
        return type(self)(**self.get_params())

    def save(self, path: StrPath) -> None:
        """Write the settings and all that was learned to `path`. `ltddm.load` reads them.

        A crash while saving leaves the old file whole.

        >>> ltddm.TDDM().fit([0, 0, 1] * 5).save("rhythm.ltddm")
        """
        storage.write(path, to_archive(self))

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_archive, (to_archive(self), type(self))

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn itself calls this

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


def to_archive(model: Model) -> Archive:
    """What `save` writes."""
    header, arrays = model._state()
    return Archive(_kind(type(model)), {"params": model.get_params(), **header}, arrays)


def from_archive(saved: Archive, *classes: type[M]) -> M:
    """The model that was saved, as whichever of these classes is of its kind."""
    model = {_kind(cls): cls for cls in classes}[saved.kind](**saved.header["params"])
    model._restore(saved.header, saved.arrays)
    return model


def _kind(cls: type) -> str:
    """A user's subclass is saved as the model that it derives from."""
    return next(base.__name__ for base in cls.__mro__ if base.__module__.startswith("ltddm."))


@cache
def _defaults(cls: type) -> dict[str, Any]:
    return {name: given.default for name, given in inspect.signature(cls).parameters.items()}
