"""Checks experts' labels against the model that they are for."""

import numpy as np

from serving.http.bodies import Label
from siterisk.errors import RecordError, SiteriskError
from siterisk.labels.cases import case_of
from siterisk.predictor import Predictor
from siterisk.store.labels.log import NewLabel
from siterisk.tables.identity import record_keys


def checked_labels(predictor: Predictor, labels: list[Label]) -> list[NewLabel]:
    """In their stored form, each with its case and the model's own answer."""
    schema, by_content = predictor.schema, predictor.content_is_identity
    try:
        table = schema.clean(predictor.table([label.record for label in labels]))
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
    records = table.records()
    named = list(map(predictor.identifying, records, verdicts))
    keys = record_keys(schema, table if named == records else predictor.table(named))
    ids, answers = schema.ids(table), predictor.own_labels(table, verdicts)
    trained = np.isin(np.array(keys, np.uint64), predictor.bundle.trained_identities)
    return [
        NewLabel(
            record,
            verdicts[at],
            given.key,
            given.prediction_id,
            answers[at],
            predictor.agrees(verdicts[at], answers[at]),
            case_of(
                keys[at],
                bool(ids[at]),
                given.prediction_id if named[at] is record else None,
                by_content,
            ),
            predictor.question(verdicts[at]),
            bool(trained[at] and (ids[at] or by_content)),
        )
        for at, (record, given) in enumerate(zip(records, labels, strict=True))
    ]
