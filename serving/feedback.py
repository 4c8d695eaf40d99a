"""Checks experts' labels against the model that they are for."""

from serving.bodies import Label
from siterisk.errors import RecordError, SiteriskError
from siterisk.predictor import Predictor
from siterisk.store.labels import NewLabel


def checked_labels(predictor: Predictor, labels: list[Label]) -> list[NewLabel]:
    """In their stored form, each with the model's own answer."""
    try:
        table = predictor.schema.clean(predictor.table([label.record for label in labels]))
    except RecordError as error:
        message = str(error).replace(
            f"records[{error.record}]", f"labels[{error.record}].record", 1
        )
        raise RecordError(message, error.record, error.field) from None
    verdicts = []
    for index, given in enumerate(labels):
        try:
            verdicts.append(predictor.check_label(given.label))
        except SiteriskError as error:
            raise RecordError(f"labels[{index}].label: {error}", index, "label") from None
    parts = zip(
        table.records(), verdicts, labels, predictor.own_labels(table, verdicts), strict=True
    )
    return [
        NewLabel(
            record, verdict, given.key, given.prediction_id, own, predictor.agrees(verdict, own)
        )
        for record, verdict, given, own in parts
    ]
