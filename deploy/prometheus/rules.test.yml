# Run with: promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a feed is dead only when no worker hears it and it has a limit
    interval: 1m
    input_series:
      - series: icu_streams_feed_silence_seconds{job="icu-streams", instance="a", kind="map"}
        values: 0+60x30
      - series: icu_streams_feed_silence_seconds{job="icu-streams", instance="b", kind="map"}
        values: 0x9 0+60x20
      - series: icu_streams_feed_silence_limit_seconds{job="icu-streams", instance="a", kind="map"}
        values: 300x30
      - series: icu_streams_feed_silence_seconds{job="icu-streams", instance="a", kind="lab"}
        values: 90000+60x30
      - series: icu_streams_feed_silence_limit_seconds{job="icu-streams", instance="a", kind="lab"}
        values: Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf Inf
    alert_rule_test:
      - {eval_time: 14m, alertname: IcuFeedDead, exp_alerts: []}
      - eval_time: 20m
        alertname: IcuFeedDead
        exp_alerts:
          - exp_labels: {job: icu-streams, kind: map, severity: critical}
            exp_annotations:
              summary: No new map event for 10m 0s.
              runbook: docs/runbook.md#icufeeddead

  - name: each way for a worker to fail fires, and one quick restart does not
    interval: 1m
    input_series:
      - series: up{job="icu-streams", instance="down"}
        values: 1x4 0x10
      - series: icu_streams_heartbeat_age_seconds{job="icu-streams", instance="stuck"}
        values: 0x4 0+60x10
      - series: icu_streams_phase{job="icu-streams", instance="cut-off", phase="running"}
        values: 1x4 0x10
      - series: process_start_time_seconds{job="icu-streams", instance="looping"}
        values: 0x4 0+60x10
      - series: up{job="icu-streams", instance="restarted"}
        values: 1x8 0 1x5
      - series: process_start_time_seconds{job="icu-streams", instance="restarted"}
        values: 0x9 600x5
    alert_rule_test:
      - {eval_time: 4m, alertname: IcuWorkerStuck, exp_alerts: []}
      - eval_time: 10m
        alertname: IcuWorkerStuck
        exp_alerts:
          - exp_labels: {job: icu-streams, instance: down, severity: critical}
            exp_annotations:
              summary: A worker is down, stuck, not running, or restarting again and again.
              runbook: docs/runbook.md#icuworkerstuck
          - exp_labels: {job: icu-streams, instance: stuck, severity: critical}
            exp_annotations:
              summary: A worker is down, stuck, not running, or restarting again and again.
              runbook: docs/runbook.md#icuworkerstuck
          - exp_labels: {job: icu-streams, instance: cut-off, severity: critical}
            exp_annotations:
              summary: A worker is down, stuck, not running, or restarting again and again.
              runbook: docs/runbook.md#icuworkerstuck
          - exp_labels: {job: icu-streams, instance: looping, severity: critical}
            exp_annotations:
              summary: A worker is down, stuck, not running, or restarting again and again.
              runbook: docs/runbook.md#icuworkerstuck

  - name: no worker at all fires
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 3m
        alertname: IcuWorkerStuck
        exp_alerts:
          - exp_labels: {job: icu-streams, severity: critical}
            exp_annotations:
              summary: A worker is down, stuck, not running, or restarting again and again.
              runbook: docs/runbook.md#icuworkerstuck

  - name: lag fires when it lasts
    interval: 1m
    input_series:
      - series: icu_streams_lag_seconds{job="icu-streams", stage="scoring"}
        values: 0 200 100 0x3 120x10
    alert_rule_test:
      - {eval_time: 3m, alertname: IcuLagging, exp_alerts: []}
      - eval_time: 12m
        alertname: IcuLagging
        exp_alerts:
          - exp_labels: {job: icu-streams, stage: scoring, severity: critical}
            exp_annotations:
              summary: The scoring agent is 2m 0s behind.
              runbook: docs/runbook.md#iculagging

  - name: a flood of dead letters fires, and a trickle does not
    interval: 1m
    input_series:
      - series: icu_streams_dead_letters_total{job="icu-streams", stage="scoring", cause="too_late"}
        values: 0+1x20 30+10x10
    alert_rule_test:
      - {eval_time: 20m, alertname: IcuDeadLetters, exp_alerts: []}
      - eval_time: 28m
        alertname: IcuDeadLetters
        exp_alerts:
          - exp_labels: {job: icu-streams, stage: scoring, cause: too_late, severity: warning}
            exp_annotations:
              summary: Messages are being refused as too_late.
              runbook: docs/runbook.md#icudeadletters

  - name: a gap found before the first scrape fires for an hour
    interval: 1m
    input_series:
      - series: icu_streams_retention_gap_records_total{job="icu-streams", stage="scoring"}
        values: 500x70
      - series: icu_streams_retention_gap_records_total{job="icu-streams", stage="intake"}
        values: 0x70
    alert_rule_test:
      - eval_time: 1m
        alertname: IcuRecordsLost
        exp_alerts:
          - exp_labels: {job: icu-streams, stage: scoring, severity: warning}
            exp_annotations:
              summary: Retention removed records before the scoring agent read them.
              runbook: docs/runbook.md#icurecordslost
      - {eval_time: 65m, alertname: IcuRecordsLost, exp_alerts: []}

  - name: a refused model fires
    interval: 1m
    input_series:
      - series: icu_streams_model_load_failures_total{job="icu-streams"}
        values: 0x5 1x5
    alert_rule_test:
      - {eval_time: 4m, alertname: IcuModelRefused, exp_alerts: []}
      - eval_time: 8m
        alertname: IcuModelRefused
        exp_alerts:
          - exp_labels: {job: icu-streams, severity: warning}
            exp_annotations:
              summary: A new model file was refused. The old model is still running.
              runbook: docs/runbook.md#icumodelrefused

  - name: a storm is judged against the budget, and shadow alerts do not count
    interval: 1m
    input_series:
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", status="clear"}
        values: 120x120
      - series: icu_streams_model_alert_budget{job="icu-streams", predictor="hypotension"}
        values: 3x120
      - series: icu_streams_alerts_total{job="icu-streams", predictor="hypotension", role="live", state="raised"}
        values: 0+1x120
      - series: icu_streams_alerts_total{job="icu-streams", predictor="hypotension", role="shadow", state="raised"}
        values: 0+9x120
      - series: icu_streams_patients{job="icu-streams", predictor="code_blue", status="clear"}
        values: 120x120
      - series: icu_streams_alerts_total{job="icu-streams", predictor="code_blue", role="live", state="raised"}
        values: 0x60 0+1x60
    alert_rule_test:
      - {eval_time: 60m, alertname: IcuAlertStorm, exp_alerts: []}
      - eval_time: 110m
        alertname: IcuAlertStorm
        exp_alerts:
          - exp_labels: {job: icu-streams, predictor: code_blue, severity: warning}
            exp_annotations:
              summary: code_blue is raising far more alerts than its budget.
              runbook: docs/runbook.md#icualertstorm

  - name: silence is suspicious after 12 hours, and only where alerts were to be expected
    interval: 5m
    input_series:
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", status="clear"}
        values: 20x160
      - series: icu_streams_alerts_total{job="icu-streams", predictor="hypotension", role="live", state="raised"}
        values: 0x160
      - series: icu_streams_patients{job="icu-streams", predictor="code_blue", status="clear"}
        values: 2x160
      - series: icu_streams_alerts_total{job="icu-streams", predictor="code_blue", role="live", state="raised"}
        values: 0x160
    alert_rule_test:
      - {eval_time: 11h, alertname: IcuSuspiciousSilence, exp_alerts: []}
      - eval_time: 13h
        alertname: IcuSuspiciousSilence
        exp_alerts:
          - exp_labels: {job: icu-streams, predictor: hypotension, severity: warning}
            exp_annotations:
              summary: hypotension has raised nothing for 12 hours on a busy ward.
              runbook: docs/runbook.md#icususpicioussilence

  - name: one alert ends the suspicion
    interval: 5m
    input_series:
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", status="clear"}
        values: 20x160
      - series: icu_streams_alerts_total{job="icu-streams", predictor="hypotension", role="live", state="raised"}
        values: 0x80 1x80
    alert_rule_test:
      - {eval_time: 13h, alertname: IcuSuspiciousSilence, exp_alerts: []}

  - name: a unit that has gone dark fires
    interval: 1m
    input_series:
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", unit="MICU", status="clear"}
        values: 9x9 1x30
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", unit="MICU", status="no_signal"}
        values: 1x9 9x30
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", unit="SICU", status="clear"}
        values: 40x40
      - series: icu_streams_patients{job="icu-streams", predictor="hypotension", unit="other", status="no_signal"}
        values: 2x40
    alert_rule_test:
      - {eval_time: 20m, alertname: IcuPatientsWithoutSignal, exp_alerts: []}
      - eval_time: 30m
        alertname: IcuPatientsWithoutSignal
        exp_alerts:
          - exp_labels: {job: icu-streams, predictor: hypotension, unit: MICU, severity: warning}
            exp_annotations:
              summary: hypotension cannot score most patients in MICU.
              runbook: docs/runbook.md#icupatientswithoutsignal

  - name: shifted pressures and unknown tokens fire, once there are enough of them
    interval: 1m
    input_series:
      - series: icu_streams_drift_expected_share{job="icu-streams", side="below", decile="5"}
        values: 0.5x150
      - series: icu_streams_drift_samples_total{job="icu-streams", predictor="hypotension", series="map"}
        values: 0+10x150
      - series: icu_streams_drift_beyond_total{job="icu-streams", predictor="hypotension", series="map", side="below", decile="5"}
        values: 0+9x150
      - series: icu_streams_drift_samples_total{job="icu-streams", predictor="hypotension", series="risk"}
        values: 0+10x150
      - series: icu_streams_drift_beyond_total{job="icu-streams", predictor="hypotension", series="risk", side="below", decile="5"}
        values: 0+6x150
      - series: icu_streams_tokens_total{job="icu-streams", predictor="code_blue", known="yes"}
        values: 0+1x150
      - series: icu_streams_tokens_total{job="icu-streams", predictor="code_blue", known="no"}
        values: 0+1x150
    alert_rule_test:
      - {eval_time: 90m, alertname: IcuDrift, exp_alerts: []}
      - eval_time: 130m
        alertname: IcuDrift
        exp_alerts:
          - exp_labels: {job: icu-streams, predictor: hypotension, series: map, severity: warning}
            exp_annotations:
              summary: What hypotension sees (map) is unlike its training data.
              runbook: docs/runbook.md#icudrift
          - exp_labels: {job: icu-streams, predictor: code_blue, series: tokens, severity: warning}
            exp_annotations:
              summary: What code_blue sees (tokens) is unlike its training data.
              runbook: docs/runbook.md#icudrift
