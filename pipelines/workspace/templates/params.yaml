# One entry for each model. `siterisk add` writes it; edit it, then run `siterisk train`.
# A change under `data` or `train` retrains that model alone. A change under `policy` does not.
models: {}
