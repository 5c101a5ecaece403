"""The predictors, and their model files."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from streams.engine.model import Card, Model
from streams.errors import InputError

# Each is a package with the modules `model`, `training` and `judging`.
PREDICTORS = ("hypotension", "code_blue")

MODEL_FORMAT = 1
EXAMPLES = Path(__file__).parent / "example_models"


class _Header(Struct):
    format: int


class ModelFile(Struct):
    format: int
    card: Card
    parameters: Raw
    trained_on: Annotated[str, Meta(pattern="^(?:[A-Za-z0-9+/=]{4})*+$")]


def check_predictors(names: Iterable[str]) -> None:
    for name in names:
        if name not in PREDICTORS:
            raise InputError(f"There is no predictor `{name}`. Use {' or '.join(PREDICTORS)}.")


def part_of(predictor: str, module: str) -> ModuleType:
    """Imported on demand, so that a worker never loads what only training needs."""
    check_predictors([predictor])
    return import_module(f"streams.{predictor}.{module}")


def build_model(card: Card, parameters: bytes | Raw, trained_on: str = "") -> Model:
    """Make a model from its parameters as JSON: a new one is then exactly as it will be loaded."""
    model: Model = part_of(card.predictor, "model").load(card, parameters)
    model.trained_on = trained_on
    return model


def with_threshold(model: Model, threshold: float, alerts_per_day: float | None = None) -> Model:
    """The same model with another threshold, and so another id."""
    if not 0 < threshold <= 1:
        raise InputError(f"A threshold must be above 0 and at most 1, not {threshold}.")
    card = msgspec.structs.replace(model.card, threshold=threshold, alerts_per_day=alerts_per_day)
    return build_model(card, msgspec.json.encode(model.parameters), model.trained_on)


def model_files(location: str | Path) -> list[Path]:
    """The files of a folder, of the word `example`, or the one file named."""
    path = Path(location)
    if location == "example":
        if any((path / f"{name}.json").is_file() for name in PREDICTORS):
            raise InputError(
                "`example` names both the built-in models and a folder of models here. "
                "Write ./example for the folder, or rename it."
            )
        path = EXAMPLES
    files = [path] if path.is_file() else [path / f"{name}.json" for name in PREDICTORS]
    if not (found := [file for file in files if file.is_file()]):
        names = " or ".join(file.name for file in files)
        raise InputError(f"{location} holds no {names}. Run `train`, or try the word `example`.")
    return found


def load_models(location: str | Path) -> list[Model]:
    return [load_model(file) for file in model_files(location)]


def save_models(models: Iterable[Model], folder: str | Path) -> None:
    for model in models:
        save_model(model, Path(folder) / f"{model.card.predictor}.json")


def save_model(model: Model, path: Path) -> None:
    """Write the file whole or not at all: a running worker may be watching it."""
    parameters = Raw(msgspec.json.encode(model.parameters))
    content = ModelFile(MODEL_FORMAT, model.card, parameters, model.trained_on)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(msgspec.json.format(msgspec.json.encode(content)) + b"\n")
    partial.replace(path)


def load_model(path: Path) -> Model:
    try:
        text = path.read_text(encoding="utf-8-sig")
        found = msgspec.json.decode(text, type=_Header).format
        if found <= MODEL_FORMAT:
            file = msgspec.json.decode(text, type=ModelFile)
            return build_model(file.card, file.parameters, file.trained_on)
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path} is not a usable model: {error}") from None
    raise InputError(
        f"{path} is in model format {found}, and this release reads up to {MODEL_FORMAT}. "
        "Upgrade icu-streams."
    )
