# The pipeline of every model in params.yaml. `siterisk train` runs it, then the gate.
stages:
  prepare:
    foreach: ${models}
    do:
      cmd: siterisk stage prepare ${key}
      deps:
        - data/${key}
        - snapshots/${key}
      params:
        - models.${key}.kind
        - models.${key}.data
      outs:
        - prepared/${key}
  train:
    foreach: ${models}
    do:
      cmd: siterisk stage train ${key}
      deps:
        - prepared/${key}
        - snapshots/${key}
      params:
        - models.${key}.kind
        - models.${key}.data
        - models.${key}.train
      outs:
        - models/${key}
        - reports/${key}/figures
        - reports/${key}/report.html
        - reports/${key}/training.json
      metrics:
        - reports/${key}/metrics.json
      plots:
        - reports/${key}/calibration.csv:
            x: predicted
            y: observed
        - reports/${key}/search.csv:
            x: trial
            y: best_loss
