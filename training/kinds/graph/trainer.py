"""The severity-graph kind's trainer. Reading a table needs no torch."""

from dataclasses import replace
from typing import Any

from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.graph.features import GraphEncoder, Link
from siterisk.predictor import Predictor
from siterisk.schema import RecordSchema, Values
from siterisk.tables.cells import fold
from siterisk.tables.table import Table
from training.classes.trainer import Result
from training.contract import DataSet, Evaluation, Rows, TrainingSetup
from training.kinds.severity.accidents import parse_accidents
from training.kinds.severity.base import Accidents, SeverityTrainer


class GraphTrainer(SeverityTrainer):
    def read(self, table: Table) -> tuple[DataSet, list[Any]]:
        roles = self.settings.data
        links = {table.require(name) for name in roles.link}
        # A project's number is a name, not a quantity.
        types = roles.types | dict.fromkeys(links, "category")
        data, labels = parse_accidents(table, roles.model_copy(update={"types": types}))
        for column in data.columns:
            if column.name in links and column.role == "left out":
                raise SiteriskError(
                    f"{quoted(column.name)} should not link accidents: {column.note}. "
                    "Choose another `--link`, or insist with `--keep`."
                )
            if column.name in links and column.role != "input":
                raise SiteriskError(f"{quoted(column.name)} is a link. Give it no other role.")
            if column.name in links:
                column.role = "link"
        return data, labels

    def fit_encoder(self, schema: RecordSchema, values: Values) -> GraphEncoder:
        wanted = set(map(fold, self.settings.data.link))
        links = [
            Link(field=name, groups=sorted(map(str, set(values[name]) - {None})))
            for name in sorted(schema.names, key=fold)
            if fold(name) in wanted
        ]
        return GraphEncoder(features=super().fit_encoder(schema, values).features, links=links)

    def fit(self, accidents: Accidents, setup: TrainingSetup) -> Result:
        from training.kinds.graph.tuning import tune_graph

        return tune_graph(accidents, self.settings.train, setup)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.graph.summary import SUMMARY, Summary, groups_figure

        found = super().evaluate(predictor, holdout, data)
        summary = Summary.model_validate_json((predictor.bundle.folder / SUMMARY).read_bytes())
        found.metrics["ten_splits"] = summary.comparison.model_dump()
        for at, groups in enumerate(summary.relations, 1):
            found.figures[f"groups-{at}"] = groups_figure(groups, data.facts["levels"])
        return replace(found, template="graph.html", context=found.context | {"summary": summary})
