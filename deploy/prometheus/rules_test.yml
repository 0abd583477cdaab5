# promtool test rules deploy/prometheus/rules_test.yml
# Each case has a job that should alert and, beside it, a healthy one that should not.
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [adrank.records, adrank.alerts]

tests:
  - name: connections
    interval: 1m
    input_series:
      - {series: 'adrank_refused_calls_total{job="bad",instance="a",cause="overload"}', values: 0+600x30}
      - {series: 'adrank_refused_calls_total{job="good",instance="b",cause="overload"}', values: 0+6x30}
      - {series: 'adrank_refused_calls_total{job="good",instance="b",cause="protocol"}', values: 0+600x30}
      - {series: 'adrank_connections{job="bad",instance="a",worker="0"}', values: 45x30}
      - {series: 'adrank_connections{job="bad",instance="a",worker="1"}', values: 45x30}
      - {series: 'adrank_connections_limit{job="bad",instance="a"}', values: 100x30}
      - {series: 'adrank_connections{job="good",instance="b",worker="0"}', values: 70x30}
      - {series: 'adrank_connections_limit{job="good",instance="b"}', values: 100x30}
      - {series: 'adrank_accept_failures_total{job="bad",instance="c"}', values: 0+5x30}
      - {series: 'adrank_accept_failures_total{job="good",instance="b"}', values: 5x30}
      - {series: 'adrank_dropped_connections_total{job="bad",cause="tls"}', values: 0+60x30}
      - {series: 'adrank_dropped_connections_total{job="good",cause="timeout"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AdrankShedding
        exp_alerts:
          - exp_labels: {job: bad, instance: a, cause: overload, severity: warning}
            exp_annotations: {summary: 'a is refusing calls: overload'}
      - eval_time: 25m
        alertname: AdrankConnectionsNearLimit
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: a can take few or no more connections}
          - exp_labels: {job: bad, instance: c, severity: warning}
            exp_annotations: {summary: c can take few or no more connections}
      - eval_time: 25m
        alertname: AdrankConnectionsDropped
        exp_alerts:
          - exp_labels: {job: bad, cause: tls, severity: warning}
            exp_annotations: {summary: 'Clients are being cut off: tls'}

  - name: requests
    interval: 1m
    input_series:
      - {series: 'adrank_requests_total{job="bad",rpc="Rank",code="OK"}', values: 0+950x30}
      - {series: 'adrank_requests_total{job="bad",rpc="Rank",code="INVALID_ARGUMENT"}', values: 0+50x30}
      - {series: 'adrank_requests_total{job="good",rpc="Rank",code="OK"}', values: 0+999x30}
      - {series: 'adrank_requests_total{job="good",rpc="Rank",code="INVALID_ARGUMENT"}', values: 0+1x30}
      - {series: 'adrank_item_errors_total{job="bad",rpc="Bill"}', values: 0+1x30}
      - {series: 'adrank_item_errors_total{job="good",rpc="Bill"}', values: 0x10 1x20}
      - {series: 'adrank_request_duration_seconds_bucket{job="bad",rpc="Rank",le="0.002"}', values: 0+90x30}
      - {series: 'adrank_request_duration_seconds_bucket{job="bad",rpc="Rank",le="0.005"}', values: 0+100x30}
      - {series: 'adrank_request_duration_seconds_bucket{job="bad",rpc="Rank",le="+Inf"}', values: 0+100x30}
      - {series: 'adrank_request_duration_seconds_bucket{job="good",rpc="Rank",le="0.002"}', values: 0+100x30}
      - {series: 'adrank_request_duration_seconds_bucket{job="good",rpc="Rank",le="+Inf"}', values: 0+100x30}
      - {series: 'adrank_worker_busy_seconds_total{job="bad",instance="a",worker="0"}', values: 0+57x30}
      - {series: 'adrank_worker_busy_seconds_total{job="good",instance="b",worker="0"}', values: 0+30x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AdrankErrors
        exp_alerts:
          - exp_labels: {job: bad, rpc: Rank, severity: critical}
            exp_annotations: {summary: 5% of Rank calls fail}
      - eval_time: 25m
        alertname: AdrankClicksNotCharged
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations: {summary: Bill is refusing clicks}
      - eval_time: 25m
        alertname: AdrankSlow
        exp_alerts:
          - exp_labels: {job: bad, rpc: Rank, severity: warning}
            exp_annotations: {summary: One Rank in a hundred takes over 2 ms}
      - eval_time: 25m
        alertname: AdrankSaturated
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: The workers of a are nearly always busy}

  - name: files
    interval: 1m
    input_series:
      - {series: 'adrank_model_age_seconds{job="bad"}', values: 700000x30}
      - {series: 'adrank_model_loaded_timestamp_seconds{job="bad"}', values: 0x30}
      - {series: 'adrank_model_loaded_timestamp_seconds{job="undated"}', values: -700000x30}
      - {series: 'adrank_model_age_seconds{job="good"}', values: 90000x30}
      - {series: 'adrank_model_loaded_timestamp_seconds{job="good"}', values: -700000x30}
      - {series: 'adrank_file_usable{job="bad",instance="a",file="model"}', values: 0x30}
      - {series: 'adrank_file_usable{job="good",instance="b",file="model"}', values: 1x23 0x6}
      - {series: 'adrank_model_info{job="bad",instance="a",version="1"}', values: 1x30}
      - {series: 'adrank_model_info{job="bad",instance="b",version="2"}', values: 1x30}
      - {series: 'adrank_model_info{job="good",instance="a",version="1"}', values: 1x30}
      - {series: 'adrank_model_info{job="good",instance="b",version="1"}', values: 1x30}
      - {series: 'adrank_certificate_expiry_timestamp_seconds{job="bad",instance="a",file="certificate"}', values: 86400x30}
      - {series: 'adrank_certificate_expiry_timestamp_seconds{job="good",instance="b",file="certificate"}', values: 8640000x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AdrankModelStale
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations: {summary: The model is more than 8 days old}
          - exp_labels: {job: undated, severity: warning}
            exp_annotations: {summary: The model is more than 8 days old}
      - eval_time: 25m
        alertname: AdrankReloadFailed
        exp_alerts:
          - exp_labels: {job: bad, instance: a, file: model, severity: warning}
            exp_annotations: {summary: a refuses its model file}
      - eval_time: 25m
        alertname: AdrankVersionsDiffer
        exp_alerts:
          - exp_labels: {job: bad, severity: warning}
            exp_annotations: {summary: Replicas serve different models or policies}
      - eval_time: 25m
        alertname: AdrankCertificateExpiring
        exp_alerts:
          - exp_labels: {job: bad, instance: a, file: certificate, severity: warning}
            exp_annotations: {summary: The certificate of a runs out within 7 days}

  - name: incidents
    interval: 1m
    input_series:
      - {series: 'adrank_model_from_archive{job="bad",instance="a"}', values: 1x30}
      - {series: 'adrank_model_from_archive{job="good",instance="b"}', values: 0x23 1 0x5}
      - {series: 'adrank_model_rolled_back{job="bad",instance="a"}', values: 1x30}
      - {series: 'adrank_model_rolled_back{job="good",instance="b"}', values: 0x20 1x9}
      - {series: 'adrank_state_saved{job="bad",instance="a"}', values: 0x30}
      - {series: 'adrank_state_saved{job="good",instance="b"}', values: 1x20 0x9}
      - {series: 'adrank_last_poll_timestamp_seconds{job="bad",instance="a",file="model"}', values: 0+60x10 600x19}
      - {series: 'adrank_last_poll_timestamp_seconds{job="good",instance="b",file="model"}', values: 0x30}
      - {series: 'adrank_poll_interval_seconds{job="bad",instance="a"}', values: 1x30}
      - {series: 'adrank_poll_interval_seconds{job="good",instance="b"}', values: 3600x30}
      - {series: 'adrank_worker_silence_seconds{job="bad",instance="a",worker="0"}', values: 0+60x30}
      - {series: 'adrank_worker_silence_seconds{job="good",instance="b",worker="0"}', values: 0.1x30}
      - {series: 'adrank_log_lines_dropped_total{job="bad",instance="a"}', values: 0x20 7x9}
      - {series: 'adrank_log_lines_dropped_total{job="good",instance="b"}', values: 0 7x29}
      - {series: 'adrank_logged_auctions_total{job="bad",instance="a",result="dropped"}', values: 0+10x30}
      - {series: 'adrank_logged_auctions_total{job="good",instance="b",result="dropped"}', values: 0x20 5x9}
      - {series: 'adrank_model_cannot_tell_apps{job="bad",instance="a",cause="POOR_FIT"}', values: 0x5 1x24}
      - {series: 'adrank_model_cannot_tell_apps{job="good",instance="b",cause="POOR_FIT"}', values: 3x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: AdrankServingFromArchive
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: 'a could not use its model file, and started on an earlier model'}
      - eval_time: 25m
        alertname: AdrankRolledBack
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: a keeps out a model that a new replica would serve}
      - eval_time: 25m
        alertname: AdrankStateNotSaved
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: a cannot write to its state folder}
      - eval_time: 25m
        alertname: AdrankReloadStuck
        exp_alerts:
          - exp_labels: {job: bad, instance: a, file: model, severity: warning}
            exp_annotations: {summary: a is stuck reading its model file}
      - eval_time: 25m
        alertname: AdrankWorkerStuck
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: critical}
            exp_annotations: {summary: A worker of a has stopped answering}
      - eval_time: 25m
        alertname: AdrankLogLinesDropped
        exp_alerts:
          - exp_labels: {job: bad, instance: a, severity: warning}
            exp_annotations: {summary: The standard error of a does not take its log}
      - eval_time: 25m
        alertname: AdrankDecisionLogLosing
        exp_alerts:
          - exp_labels: {job: bad, instance: a, result: dropped, severity: warning}
            exp_annotations: {summary: The decision log of a is losing auctions}
      - eval_time: 25m
        alertname: AdrankDwellNotBelieved
        exp_alerts:
          - exp_labels: {job: bad, cause: POOR_FIT, severity: warning}
            exp_annotations: {summary: 'The fit no longer believes the dwell of some apps: POOR_FIT'}

  - name: money
    interval: 1m
    input_series:
      - {series: 'adrank_clicks_total{job="j",app_id="drifted",verdict="VALID"}', values: 0+40x120}
      - {series: 'adrank_clicks_total{job="j",app_id="drifted",verdict="ACCIDENTAL"}', values: 0+10x120}
      - {series: 'adrank_clicks_total{job="j",app_id="drifted",verdict="UNMEASURED"}', values: 0+50x120}
      - {series: 'adrank_clicks_total{job="j",app_id="steady",verdict="VALID"}', values: 0+81x120}
      - {series: 'adrank_clicks_total{job="j",app_id="steady",verdict="ACCIDENTAL"}', values: 0+9x120}
      - {series: 'adrank_clicks_total{job="j",app_id="steady",verdict="UNMEASURED"}', values: 0+10x120}
      - {series: 'adrank_clicks_total{job="j",app_id="quiet",verdict="ACCIDENTAL"}', values: 0+1x120}
      - {series: 'adrank_clicks_total{job="j",app_id="quiet",verdict="UNMEASURED"}', values: 0+1x120}
      - {series: 'adrank_fitted_accidental_ratio{job="j",app_id="drifted"}', values: 0.1x120}
      - {series: 'adrank_fitted_accidental_ratio{job="j",app_id="steady"}', values: 0.1x120}
      - {series: 'adrank_fitted_accidental_ratio{job="j",app_id="quiet"}', values: 0.1x120}
      - {series: 'adrank_fitted_unmeasured_ratio{job="j",app_id="drifted"}', values: 0.1x120}
      - {series: 'adrank_fitted_unmeasured_ratio{job="j",app_id="steady"}', values: 0.1x120}
      - {series: 'adrank_fitted_unmeasured_ratio{job="j",app_id="quiet"}', values: 0.1x120}
      - {series: 'adrank_top_ecpi_micros_total{job="j",policy="wide"}', values: 0+1000x120}
      - {series: 'adrank_ecpi_given_up_micros_total{job="j",policy="wide"}', values: 0+30x120}
      - {series: 'adrank_top_ecpi_micros_total{job="j",policy="narrow"}', values: 0+1000x120}
      - {series: 'adrank_ecpi_given_up_micros_total{job="j",policy="narrow"}', values: 0+5x120}
      - {series: 'adrank_sampled_max_revenue_paid_micros_total{job="j",policy="narrow"}', values: 0+100x120}
      - {series: 'adrank_sampled_paid_micros_total{job="j",policy="narrow"}', values: 0+99x120}
      - {series: 'adrank_top_ecpi_micros_total{job="j",policy="equal"}', values: 0+1000x120}
      - {series: 'adrank_ecpi_given_up_micros_total{job="j",policy="equal"}', values: 0x120}
      - {series: 'adrank_sampled_max_revenue_paid_micros_total{job="j",policy="equal"}', values: 0+100x120}
      - {series: 'adrank_sampled_paid_micros_total{job="j",policy="equal"}', values: 0+95x120}
    alert_rule_test:
      - eval_time: 110m
        alertname: AdrankAccidentalShareDrift
        exp_alerts:
          - exp_labels: {job: j, app_id: drifted, severity: warning}
            exp_annotations: {summary: The accidental share of drifted is off its fitted one}
      - eval_time: 110m
        alertname: AdrankUnmeasuredShareDrift
        exp_alerts:
          - exp_labels: {job: j, app_id: drifted, severity: warning}
            exp_annotations: {summary: The unmeasured share of drifted is off its fitted one}
      - eval_time: 110m
        alertname: AdrankRevenueGivenUp
        exp_alerts:
          - exp_labels: {job: j, policy: wide, severity: warning}
            exp_annotations: {summary: Policy wide gives up over 2% of paid revenue or of eCPI}
          - exp_labels: {job: j, policy: equal, severity: warning}
            exp_annotations: {summary: Policy equal gives up over 2% of paid revenue or of eCPI}
