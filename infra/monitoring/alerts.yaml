groups:
  - name: siterisk
    rules:
      - record: siterisk:review_share:1h
        expr: >-
          sum by (model) (rate(siterisk_answers_total{needs_review="true"}[1h]))
          / sum by (model) (rate(siterisk_answers_total[1h]))
      - alert: SiteriskDown
        expr: >-
          absent(up{job="siterisk"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No replica answers." }
      - alert: SiteriskErrors
        expr: >-
          sum by (model) (rate(siterisk_request_seconds_count{status=~"5.."}[5m]))
          / sum by (model) (rate(siterisk_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 1% of the requests for {{ $labels.model }} fail." }
      - alert: SiteriskSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (le, model) (rate(siterisk_request_seconds_bucket{route="/predict"}[5m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The p99 of {{ $labels.model }} is over 2.5 s." }
      - alert: SiteriskStoreDown
        expr: >-
          min by (store) (siterisk_store_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "A replica cannot reach the {{ $labels.store }}." }
      - alert: SiteriskChampionNotServed
        expr: >-
          max by (model, version) (siterisk_failed_to_load) > 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Version {{ $labels.version }} of {{ $labels.model }} does not load." }
      - alert: SiteriskQueueStuck
        expr: >-
          max by (model) (siterisk_queue_age_seconds) > 7200
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A run of {{ $labels.model }} was queued over two hours ago." }
      - alert: SiteriskReviewShareRose
        expr: >-
          siterisk:review_share:1h > 0.2 + siterisk:review_share:1h offset 1d
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Far more answers of {{ $labels.model }} need review than a day ago." }
      - alert: SiteriskDrift
        expr: >-
          max by (model, column) (siterisk_drift) > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.column }} has drifted from the training data of {{ $labels.model }}." }
