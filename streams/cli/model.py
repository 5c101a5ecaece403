"""`model`."""

from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.training_options import PredictorOption
from streams.errors import InputError
from streams.terminal import printable

if TYPE_CHECKING:
    from streams.engine.model import Model


def command(
    models: Annotated[str, typer.Argument(help="A folder of models, or the word example.")],
    predictor: PredictorOption = None,
    threshold: Annotated[
        float | None, typer.Option(help="Write this threshold into the model.")
    ] = None,
) -> None:
    """Show what models learned, or set one's threshold."""
    from streams.models import load_model, model_files, save_model, with_threshold

    loaded = {file: load_model(file) for file in model_files(models)}
    chosen = {f: model for f, model in loaded.items() if predictor in (None, model.card.predictor)}
    if not chosen:
        raise InputError(f"{models} has no model for `{predictor}`.")
    if threshold is None:
        print("\n\n".join(f"{summary(model)}\n{_terms(model)}" for model in chosen.values()))
        return
    if models == "example":
        raise InputError("The example models are not changed in place. Train your own first.")
    if len(chosen) > 1:
        raise InputError("A threshold belongs to one model: name it with --predictor.")
    [(file, model)] = chosen.items()
    changed = with_threshold(model, threshold)
    save_model(changed, file)
    print(summary(changed))


def summary(model: "Model") -> str:
    """A model's card in three lines."""
    card, data = model.card, model.card.data
    outcome = card.outcome + (" (a stand-in outcome)" if card.stand_in else "")
    source = data.name + (" (simulated)" if data.simulated else "")
    budget = f", for {card.alerts_per_day:g} alerts a patient-day" if card.alerts_per_day else ""
    lines = (
        f"{model.id}: {outcome} within {card.horizon_minutes} minutes, {card.method} method",
        f"  learned from {source}: {data.people:,} people, {data.events:,} events",
        f"  threshold {card.threshold:g}{budget}",
    )
    return "\n".join(map(printable, lines))


def _terms(model: "Model") -> str:
    terms = model.describe()
    return "\n".join(f"  {t.weight:+7.2f}  {t.kind:<7}  {printable(t.text)}" for t in terms)
