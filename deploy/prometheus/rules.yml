groups:
  - name: livegate
    rules:
      # increase() misses the decisions with which a series appears, and at a quiet door those are most of them.
      # A series counts as new only if its scorer is new or was being scraped, so a gap in scraping adds nothing.
      - record: camera_verdict_reason:livegate_decisions:increase5m
        expr: |
          sum by (camera, verdict, reason) (
              (livegate_decisions_total unless livegate_decisions_total offset 5m)
            and on (job, instance)
              (up{job="livegate"} offset 5m == 1 or time() - process_start_time_seconds{job="livegate"} < 300)
            or
              increase(livegate_decisions_total[5m])
          )

      # A camera passes from gateway to gateway, and is up if any of them says so.
      - record: camera:livegate_camera_up:max
        expr: max by (camera) (livegate_camera_up)

      - record: stage:livegate_wait_seconds:p95
        expr: histogram_quantile(0.95, sum by (stage, le) (rate(livegate_wait_seconds_bucket[2m])))

      - record: stage:livegate_consumer_lag:sum
        expr: sum by (stage) (max by (stage, partition) (livegate_consumer_lag))

  - name: livegate-drift
    interval: 2m
    rules:
      - record: camera_le:livegate_score_margin_bucket:increase1h
        expr: sum by (camera, le) (increase(livegate_score_margin_bucket[1h]))

      # Whole days, since light changes the scores from hour to hour.
      - record: camera_le:livegate_score_margin_bucket:last_day
        expr: sum_over_time(camera_le:livegate_score_margin_bucket:increase1h[1d:1h])

      - record: camera_le:livegate_score_margin_bucket:week_before
        expr: sum_over_time(camera_le:livegate_score_margin_bucket:increase1h[7d:1h] offset 1d)

      # The Kolmogorov-Smirnov distance, which means the same on every model's scale.
      - record: camera:livegate_score_margin:drift
        expr: |
          max by (camera) (abs(
              camera_le:livegate_score_margin_bucket:last_day
            / on (camera) group_left ()
              (camera_le:livegate_score_margin_bucket:last_day{le="+Inf"} >= 50)
            -
              camera_le:livegate_score_margin_bucket:week_before
            / on (camera) group_left ()
              (camera_le:livegate_score_margin_bucket:week_before{le="+Inf"} >= 200)
          ))
