"""Turns off the usage reporting of the tools underneath."""

import os

# BentoML takes only the word "true".
OPT_OUTS = {
    "BENTOML_DO_NOT_TRACK": "true",
    "DO_NOT_TRACK": "true",
    "DVC_NO_ANALYTICS": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def opt_out() -> None:
    """Call before importing those tools. Child processes inherit it."""
    os.environ.update(OPT_OUTS)
