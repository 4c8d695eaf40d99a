"""The kinds. Naming one here is all that the stages, gate, service and CLI need."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from siterisk.errors import SiteriskError, quoted, suggest

if TYPE_CHECKING:
    from siterisk.predictor import Predictor
    from siterisk.settings import ModelSettings


@dataclass(frozen=True)
class Kind:
    """Import paths, so that serving a kind never loads what trains it."""

    settings: str  # a `siterisk.settings.ModelSettings`
    predictor: str  # a `siterisk.predictor.Predictor`
    trainer: str  # a `training.contract.Trainer`
    sample: str  # a function that returns a `training.contract.Sample`
    faults: dict[int, str] = field(default_factory=dict)  # of its bundles of an earlier format

    def settings_type(self) -> "type[ModelSettings]":
        return resolve_name(self.settings)

    def predictor_type(self) -> "type[Predictor]":
        return resolve_name(self.predictor)


KINDS = {
    "severity": Kind(
        settings="siterisk.kinds.severity.settings:SeveritySettings",
        predictor="siterisk.kinds.severity.predictor:BlendPredictor",
        trainer="training.kinds.severity.trainer:BlendTrainer",
        sample="training.kinds.severity.sample:simulated_accidents",
    ),
    "severity-graph": Kind(
        settings="siterisk.kinds.graph.settings:GraphSettings",
        predictor="siterisk.kinds.graph.predictor:GraphPredictor",
        trainer="training.kinds.graph.trainer:GraphTrainer",
        sample="training.kinds.graph.sample:simulated_linked_accidents",
    ),
    "accident-type": Kind(
        settings="siterisk.kinds.accident_type.settings:AccidentTypeSettings",
        predictor="siterisk.kinds.accident_type.predictor:AccidentTypePredictor",
        trainer="training.kinds.accident_type.trainer:AccidentTypeTrainer",
        sample="training.kinds.accident_type.sample:simulated_narratives",
    ),
    "site-risk": Kind(
        settings="siterisk.kinds.site_risk.settings:SiteRiskSettings",
        predictor="siterisk.kinds.site_risk.predictor:SiteRiskPredictor",
        trainer="training.kinds.site_risk.trainer:SiteRiskTrainer",
        sample="training.kinds.site_risk.sample:simulated_sites",
        faults={1: "misses most grave hazards"},
    ),
    "fall-risk": Kind(
        settings="siterisk.kinds.fall_risk.settings:FallRiskSettings",
        predictor="siterisk.kinds.fall_risk.predictor:FallRiskPredictor",
        trainer="training.kinds.fall_risk.trainer:FallRiskTrainer",
        sample="training.kinds.fall_risk.trainer:no_ratings",
    ),
}


def kind_named(name: Any) -> Kind:
    if not isinstance(name, str) or name not in KINDS:
        raise SiteriskError(f"There is no kind {quoted(name)}. {suggest(str(name), KINDS)}")
    return KINDS[name]


def outdated(kind: str, bundle_format: int, name: str) -> str | None:
    """Why such a bundle must be trained again, if it must."""
    if fault := kind_named(kind).faults.get(bundle_format):
        return (
            f"This version is from an earlier release and {fault}. "
            f"It must be trained again: run `siterisk train {name}`"
        )
    return None


def model_settings(given: Any, place: str) -> "ModelSettings":
    """A model's entry, checked against the settings of its kind."""
    from siterisk.settings import validated

    if not isinstance(given, dict) or "kind" not in given:
        raise SiteriskError(f"{place} needs the key `kind`. {suggest('', KINDS)}")
    return validated(kind_named(given["kind"]).settings_type(), given, place)
