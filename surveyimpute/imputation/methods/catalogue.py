"""The imputers whose settings are plain data, under the names by which they are stored."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from ...errors import check_choice
from ..base import Imputer

# The name is also that of the class's module, which is imported only when it is needed.
IMPUTERS = {
    "auto": "Auto",
    "mean": "Mean",
    "hotdeck": "HotDeck",
    "pmm": "PMM",
    "cart": "CART",
    "forest": "Forest",
    "knn": "KNN",
    "pca": "PCA",
    "svd": "SVD",
    "copula": "Copula",
    "em": "EM",
    "additive": "Additive",
    "fractional": "Fractional",
}


def to_plain(imputer: Imputer) -> dict[str, Any] | None:
    """An imputer's name and settings; None for one that holds code, such as a `Learner` or the user's own."""
    kind = type(imputer)
    for name, class_name in IMPUTERS.items():
        if kind.__name__ == class_name and kind is _class_of(name):
            return {
                "name": name,
                "settings": {one.name: getattr(imputer, one.name) for one in fields(kind) if one.init},
            }
    return None


def from_plain(plain: dict[str, Any]) -> Imputer:
    check_choice("imputer", plain["name"], IMPUTERS)
    return _class_of(plain["name"])(**plain["settings"])


def _class_of(name: str) -> type[Imputer]:
    return getattr(import_module(f".{name}", __package__), IMPUTERS[name])
