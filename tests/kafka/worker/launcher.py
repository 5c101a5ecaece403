"""The real `icu-streams` command, with model files loaded as the engine tests' simple models."""

import streams.models
from streams.cli.main import main
from tests.engine.fakes import CountModel, LevelModel

FAULTY_ALARM = "BREAKS_THE_MODEL"


class FaultyCountModel(CountModel):
    def step(self, state, event, now):
        if getattr(event, "alarm", None) == FAULTY_ALARM:
            raise ZeroDivisionError(f"{event.patient_id} {event.value}")
        super().step(state, event, now)


def simple_model(card, parameters, trained_on=""):
    return {"hypotension": LevelModel, "code_blue": FaultyCountModel}[card.predictor](
        card.threshold
    )


if __name__ == "__main__":
    streams.models.build_model = simple_model
    main()
