"""The kinds: those here, and any that an installed package names by an entry point."""

from dataclasses import dataclass, field
from logging import getLogger
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.runtime.plugins import load_plugin, plugins

if TYPE_CHECKING:
    from siterisk.settings import ModelSettings

log = getLogger(__name__)
ENTRY_POINTS = "siterisk.kinds"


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
    "site-forecast": Kind(
        settings="siterisk.kinds.site_forecast.settings:ForecastSettings",
        predictor="siterisk.kinds.site_forecast.predictor:ForecastPredictor",
        trainer="training.kinds.site_forecast.trainer:ForecastTrainer",
        sample="training.kinds.site_forecast.sample:simulated_log",
    ),
    "fall-risk": Kind(
        settings="siterisk.kinds.fall_risk.settings:FallRiskSettings",
        predictor="siterisk.kinds.fall_risk.predictor:FallRiskPredictor",
        trainer="training.kinds.fall_risk.trainer:FallRiskTrainer",
        sample="training.kinds.fall_risk.trainer:no_ratings",
    ),
}


def kind_names() -> list[str]:
    return list(dict.fromkeys([*KINDS, *plugins(ENTRY_POINTS)]))


def kind_named(name: Any) -> Kind:
    if isinstance(name, str) and name in KINDS:
        return KINDS[name]
    if name not in kind_names():
        raise SiteriskError(f"There is no kind {quoted(name)}. {suggest(str(name), kind_names())}")
    return load_plugin(ENTRY_POINTS, name, Kind)


def usable_kinds() -> dict[str, Kind]:
    """A broken package must not stop work on the other kinds."""
    found = {}
    for name in kind_names():
        try:
            found[name] = kind_named(name)
        except SiteriskError as error:
            log.warning("%s", error)
    return found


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
        raise SiteriskError(f"{place} needs the key `kind`. {suggest('', kind_names())}")
    return validated(kind_named(given["kind"]).settings_type(), given, place)
