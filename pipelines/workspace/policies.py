"""Copies each model's policy from `params.yaml` to the store, where gate and service read it."""

from logging import getLogger

from siterisk.errors import SiteriskError
from siterisk.settings import Policy, validated
from siterisk.store.stores import Stores
from siterisk.workspace.params import read_entries

log = getLogger(__name__)


class PolicyWatch:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._seen = b""

    def refresh(self) -> None:
        """A half-edited file changes nothing."""
        if self._stores.is_shared:
            return  # among many copies of the file, only `siterisk train` says which one holds
        try:
            if (content := self._stores.workspace.params.read_bytes()) == self._seen:
                return
            self._seen = content
            for name, entry in read_entries(self._stores.workspace).items():
                if isinstance(entry, dict) and "policy" in entry:
                    place = f"params.yaml: models.{name}.policy"
                    self._stores.policies.set(name, validated(Policy, entry["policy"], place))
        except FileNotFoundError:
            pass  # an editor or git is replacing it
        except SiteriskError as error:
            log.warning("%s\nThe policy stays as it was.", error)
