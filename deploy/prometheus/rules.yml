# Each alert has an entry in docs/runbook.md and cases in rules.test.yml.
# `critical` means that patients are not being scored in time, and that clinicians may not know.
groups:
  - name: icu-streams-service
    rules:
      - alert: IcuFeedDead
        # One worker may own only quiet beds, so the feed is dead when none of them hears it.
        expr: |
          min by (job, kind) (icu_streams_feed_silence_seconds)
            > max by (job, kind) (icu_streams_feed_silence_limit_seconds)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No new {{ $labels.kind }} event for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#icufeeddead

      - alert: IcuWorkerStuck
        expr: |
          group by (job, instance) (
            up{job=~"icu-streams.*"} == 0
            or icu_streams_heartbeat_age_seconds > 60
            or icu_streams_phase{phase="running"} == 0
            or changes(process_start_time_seconds{job=~"icu-streams.*"}[15m]) >= 3
          )
          or absent(up{job="icu-streams"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "A worker is down, stuck, not running, or restarting again and again."
          runbook: docs/runbook.md#icuworkerstuck

      - alert: IcuLagging
        expr: max by (job, stage) (icu_streams_lag_seconds) > 60
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "The {{ $labels.stage }} agent is {{ $value | humanizeDuration }} behind."
          runbook: docs/runbook.md#iculagging

      - alert: IcuDeadLetters
        # A count, not a share: a lab feed that is wholly refused is tiny beside the pressures.
        expr: sum by (job, stage, cause) (increase(icu_streams_dead_letters_total[15m])) > 20
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Messages are being refused as {{ $labels.cause }}."
          runbook: docs/runbook.md#icudeadletters

      - alert: IcuRecordsLost
        # The gap is found as a worker starts, before the first scrape, so there is no rise to see.
        expr: |
          sum by (job, stage) (
            (icu_streams_retention_gap_records_total > 0)
              unless (icu_streams_retention_gap_records_total
                == icu_streams_retention_gap_records_total offset 1h)
          )
        labels:
          severity: warning
        annotations:
          summary: "Retention removed records before the {{ $labels.stage }} agent read them."
          runbook: docs/runbook.md#icurecordslost

      - alert: IcuModelRefused
        expr: sum by (job) (increase(icu_streams_model_load_failures_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A new model file was refused. The old model is still running."
          runbook: docs/runbook.md#icumodelrefused

  - name: icu-streams-ward
    interval: 1m
    rules:
      - record: predictor:icu_streams_patients:sum
        expr: sum by (job, predictor) (icu_streams_patients{status!="no_signal"})

      # A model whose threshold did not come from a budget is held to one alert a patient-day.
      - record: predictor:icu_streams_alerts:budget_per_hour
        expr: |
          predictor:icu_streams_patients:sum / 24
            * (max by (job, predictor) (icu_streams_model_alert_budget)
              or group by (job, predictor) (predictor:icu_streams_patients:sum))

      # How much more lies beyond a training decile than did in training, at the worst decile.
      - record: series:icu_streams_drift:excess1d
        expr: |
          clamp_min(max by (job, predictor, series) (
            sum by (job, predictor, series, side, decile) (increase(icu_streams_drift_beyond_total[1d]))
              / ignoring (side, decile) group_left ()
                (sum by (job, predictor, series) (increase(icu_streams_drift_samples_total[1d])) > 0)
              - on (job, side, decile) group_left ()
                max by (job, side, decile) (icu_streams_drift_expected_share)
          ), 0)

      - record: predictor:icu_streams_unknown_tokens:share1d
        expr: |
          sum by (job, predictor) (increase(icu_streams_tokens_total{known="no"}[1d]))
            / (sum by (job, predictor) (increase(icu_streams_tokens_total[1d])) > 0)

      - alert: IcuAlertStorm
        expr: |
          sum by (job, predictor) (increase(icu_streams_alerts_total{role="live", state="raised"}[1h]))
            > 4 * predictor:icu_streams_alerts:budget_per_hour + 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.predictor }} is raising far more alerts than its budget."
          runbook: docs/runbook.md#icualertstorm

      - alert: IcuSuspiciousSilence
        # None in 12 hours, when the budget expected at least 5. The offset waits for 12 hours' data.
        expr: |
          sum by (job, predictor) (increase(icu_streams_alerts_total{role="live", state="raised"}[12h])) == 0
            and 12 * avg_over_time(predictor:icu_streams_alerts:budget_per_hour[12h]) >= 5
            and predictor:icu_streams_alerts:budget_per_hour offset 12h
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.predictor }} has raised nothing for 12 hours on a busy ward."
          runbook: docs/runbook.md#icususpicioussilence

      - alert: IcuPatientsWithoutSignal
        # One unit's gateway can fail while the others keep the feed alive.
        expr: |
          sum by (job, predictor, unit) (icu_streams_patients{status="no_signal"})
            / (sum by (job, predictor, unit) (icu_streams_patients) >= 5) > 0.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.predictor }} cannot score most patients in {{ $labels.unit }}."
          runbook: docs/runbook.md#icupatientswithoutsignal

      - alert: IcuDrift
        expr: |
          (
            series:icu_streams_drift:excess1d > 0.25
              and sum by (job, predictor, series) (increase(icu_streams_drift_samples_total[1d])) >= 500
          )
          or label_replace(
            predictor:icu_streams_unknown_tokens:share1d > 0.25
              and sum by (job, predictor) (increase(icu_streams_tokens_total[1d])) >= 100,
            "series", "tokens", "", ""
          )
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "What {{ $labels.predictor }} sees ({{ $labels.series }}) is unlike its training data."
          runbook: docs/runbook.md#icudrift
