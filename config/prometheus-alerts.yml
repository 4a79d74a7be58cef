# Alert rules for Prometheus. docs/monitoring.md says what to do about each.
# Every process reports its model's figures, hence `max by (model)` and never `sum`.
groups:
  - name: streamnb
    rules:
      - alert: StreamnbDown
        expr: up{job=~"streamnb.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: StreamnbOutage
        expr: streamnb_healthy == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot serve {{ $labels.model }}; its /healthz has the cause."

      - alert: StreamnbStalled
        expr: |
          max by (model, topic, partition) (streamnb_lag_records) > 0
          and max by (model, topic, partition) (changes(streamnb_offset[5m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No worker is processing {{ $labels.topic }}, partition {{ $labels.partition }}."

      - alert: StreamnbFallingBehind
        expr: |
          sum by (model) (max by (model, topic, partition) (streamnb_lag_records)) > 10000
          and sum by (model) (max by (model, topic, partition) (deriv(streamnb_lag_records[10m]))) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Events for {{ $labels.model }} come faster than its workers take them."

      - alert: StreamnbRejects
        expr: |
          max by (model) (rate(streamnb_rejects_total[10m]))
          > 0.01 * max by (model) (rate(streamnb_predictions_total[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} rejects over one record for each hundred predictions."

      - alert: StreamnbNoVerdicts
        expr: |
          max by (model) (streamnb_classes) < 2
          and max by (model) (rate(streamnb_predictions_total[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.model }} gets events but knows fewer than two classes."

      - alert: StreamnbAccuracyDropped
        expr: |
          max by (model) (streamnb_recent_accuracy) < max by (model) (streamnb_accuracy) - 0.05
          and max by (model) (streamnb_recent_judged) >= 200
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The last hour's accuracy of {{ $labels.model }} is over 5 points under its usual."

      - alert: StreamnbFeedbackLost
        expr: |
          max by (model) (rate(streamnb_outcomes_total{outcome="unknown"}[30m]))
          > 0.1 * max by (model) (sum without (outcome) (rate(streamnb_outcomes_total{outcome!="waiting"}[30m])))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Over a tenth of the labels for {{ $labels.model }} name events that it does not know."

      - alert: StreamnbWindowShortened
        expr: max by (model, window) (streamnb_window_seconds / streamnb_window_wanted_seconds) < 0.5
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "For want of memory, {{ $labels.model }} keeps under half of its {{ $labels.window }} window."

      - alert: StreamnbReceiptsDropped
        expr: increase(streamnb_receipts_dropped_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} served events of {{ $labels.model }} that feedback by id will not find."
