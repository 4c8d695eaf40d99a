# For `promtool test rules`: all is well for half an hour, and then nothing is.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="siterisk"}', values: 1x30 0x200 }
      - { series: 'siterisk_request_seconds_count{model="m",status="200"}', values: 0+100x230 }
      - { series: 'siterisk_request_seconds_count{model="m",status="503"}', values: 0x30 0+5x200 }
      - { series: 'siterisk_request_seconds_bucket{model="m",route="/predict",le="2.5"}', values: 0+10x30 300x200 }
      - { series: 'siterisk_request_seconds_bucket{model="m",route="/predict",le="10"}', values: 0+10x230 }
      - { series: 'siterisk_request_seconds_bucket{model="m",route="/predict",le="+Inf"}', values: 0+10x230 }
      - { series: 'siterisk_store_up{store="database"}', values: 1x30 0x200 }
      - { series: 'siterisk_failed_to_load{model="m",version="2"}', values: _x30 1x200 }
      - { series: 'siterisk_queue_age_seconds{model="m",state="queued"}', values: 0x30 0+60x200 }
      - { series: 'siterisk_drift{model="m",column="text"}', values: _x30 0.3x200 }
    promql_expr_test:
      - { expr: count(ALERTS), eval_time: 25m, exp_samples: [] }
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 200m, exp_samples: [value: 7] }
  - interval: 1m
    input_series:
      - { series: 'siterisk_answers_total{model="m",needs_review="false"}', values: 0+10x1700 }
      - { series: 'siterisk_answers_total{model="m",needs_review="true"}', values: 0+1x1550 1550+20x150 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertname="SiteriskReviewShareRose"})', eval_time: 1540m, exp_samples: [] }
      - { expr: 'count(ALERTS{alertname="SiteriskReviewShareRose"})', eval_time: 1690m, exp_samples: [value: 1] }
