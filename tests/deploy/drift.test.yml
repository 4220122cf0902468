rule_files: [../../deploy/prometheus/rules.yml, ../../deploy/prometheus/alerts.yml]
evaluation_interval: 1h
group_eval_order: [livegate-drift, livegate-alerts]

tests:
  - name: after a steady week, a camera's scores move; those of a quiet one say nothing
    interval: 30m
    input_series:
      - { series: 'livegate_score_margin_bucket{camera="moved", le="1.0"}', values: 0+1x384 391+7x60 }
      - { series: 'livegate_score_margin_bucket{camera="moved", le="+Inf"}', values: 0+10x445 }
      - { series: 'livegate_score_margin_bucket{camera="steady", le="1.0"}', values: 0+1x384 386+2x60 }
      - { series: 'livegate_score_margin_bucket{camera="steady", le="+Inf"}', values: 0+10x445 }
      - { series: 'livegate_score_margin_bucket{camera="quiet", le="1.0"}', values: 0x384 0.5+0.5x60 }
      - { series: 'livegate_score_margin_bucket{camera="quiet", le="+Inf"}', values: 0+1x384 384.5+0.5x60 }
    alert_rule_test:
      - { alertname: LivegateScoreDrift, eval_time: 8d }
      - alertname: LivegateScoreDrift
        eval_time: 8d23h
        exp_alerts:
          - exp_labels: { severity: warning, camera: moved }
            exp_annotations:
              summary: The scores of camera moved differ from last week's.
              runbook: docs/monitoring.md#livegatescoredrift
