"""Which of a partition's patients are stored how far, and what must be written next."""

from collections.abc import Iterable, Iterator
from operator import le

from streams.engine.patient import Patient
from streams.kafka.worker.stored import Outgoing, StoredPatient, pack

# A save is spread over checkpoints of about this size, so that no alert waits behind it.
SLICE_BYTES = 256_000


class Ledger:
    """Offsets are lists with one entry for each input topic."""

    def __init__(self, patients: dict[str, Patient]) -> None:
        self.changed: set[str] = set()
        self.outboxes: dict[str, list[Outgoing]] = {}
        # Those whom the save in progress has yet to write.
        self.owed: set[str] = set()
        self._patients = patients
        # Recovered patients who were stored beyond the place where reading resumed.
        self._ahead: dict[str, list[int]] = {}
        self._forgotten: dict[str, list[int]] = {}

    @property
    def unsaved(self) -> bool:
        return bool(self.changed or self.owed or self._forgotten.keys() - self._ahead.keys())

    @property
    def is_ahead(self) -> bool:
        return bool(self._ahead)

    def recover(self, patient_id: str, stored: StoredPatient, offsets: list[int]) -> None:
        if stored.patient is None:
            self._forgotten[patient_id] = stored.applied
        if not _covers(offsets, stored.applied):
            self._ahead[patient_id] = stored.applied
        if stored.outbox:
            self.outboxes[patient_id] = stored.outbox

    def includes(self, patient_id: str, topic: int, offset: int) -> bool:
        """Whether a recovered patient's state already includes this record."""
        return patient_id in self._ahead and offset < self._ahead[patient_id][topic]

    def reach(self, offsets: list[int]) -> None:
        """Note that every record below these offsets has been applied."""
        self._ahead = {id_: at for id_, at in self._ahead.items() if not _covers(offsets, at)}

    def distrust_offsets(self) -> None:
        """A topic has started again from a lower offset, so store everyone anew."""
        self._ahead.clear()
        self.changed.update(self._patients, self._forgotten)

    def post(self, alerts: Iterable[Outgoing]) -> None:
        for outgoing in alerts:
            self.outboxes.setdefault(outgoing.alert.patient_id, []).append(outgoing)

    def begin_save(self) -> None:
        self.owed |= self.changed
        self.changed = set()

    def writes(self, offsets: list[int]) -> Iterator[tuple[str, bytes]]:
        """Everyone with an alert, and the next slice of the save."""
        for patient_id in self.outboxes:
            yield patient_id, self._pack(patient_id, offsets)
        written = 0
        while self.owed and written < SLICE_BYTES:
            patient_id = self.owed.pop()
            value = self._pack(patient_id, offsets)
            written += len(value)
            yield patient_id, value

    def empty_outboxes(self) -> list[Outgoing]:
        """Their patients count as changed, so that the stored outbox is emptied in time too."""
        outboxes, self.outboxes = self.outboxes, {}
        self.changed.update(outboxes)
        return [outgoing for outbox in outboxes.values() for outgoing in outbox]

    def deletable(self, saved: list[int]) -> list[str]:
        """The forgotten whose records all lie below a stored position, and are done with."""
        done = [
            patient_id
            for patient_id, applied in self._forgotten.items()
            if _covers(saved, applied) and patient_id not in self.changed
        ]
        for patient_id in done:
            del self._forgotten[patient_id]
        return done

    def _pack(self, patient_id: str, offsets: list[int]) -> bytes:
        self.changed.discard(patient_id)
        self.owed.discard(patient_id)
        applied = list(map(max, offsets, self._ahead.get(patient_id, offsets)))
        patient = self._patients.get(patient_id)
        if patient is None:
            self._forgotten[patient_id] = applied
        else:
            self._forgotten.pop(patient_id, None)
        return pack(StoredPatient(patient, applied, self.outboxes.get(patient_id, [])))


def _covers(offsets: list[int], others: list[int]) -> bool:
    return all(map(le, others, offsets))
