# Each alert has an entry of the same name in docs/runbook.md.
groups:
  - name: adrank.records
    rules:
      - record: job_rpc:adrank_requests:rate5m
        expr: sum by (job, rpc) (rate(adrank_requests_total[5m]))
      - record: job_rpc:adrank_request_errors:ratio_rate5m
        expr: |
          sum by (job, rpc) (rate(adrank_requests_total{code!="OK"}[5m]))
            / job_rpc:adrank_requests:rate5m
      - record: job_rpc:adrank_request_duration_seconds:p99_rate5m
        expr: |
          histogram_quantile(0.99,
            sum by (job, rpc, le) (rate(adrank_request_duration_seconds_bucket[5m])))
      - record: job_instance:adrank_worker_busy:ratio_rate5m
        expr: avg by (job, instance) (rate(adrank_worker_busy_seconds_total[5m]))
      - record: job_policy:adrank_ecpi_given_up:ratio_rate30m
        expr: |
          sum by (job, policy) (rate(adrank_ecpi_given_up_micros_total[30m]))
            / sum by (job, policy) (rate(adrank_top_ecpi_micros_total[30m]))
      - record: job_policy:adrank_paid_given_up:ratio_rate30m
        expr: |
          1 - sum by (job, policy) (rate(adrank_sampled_paid_micros_total[30m]))
            / sum by (job, policy) (rate(adrank_sampled_max_revenue_paid_micros_total[30m]))
      - record: job_policy:adrank_hides_avoided:ratio_rate30m
        expr: |
          sum by (job, policy) (rate(adrank_hides_avoided_total[30m]))
            / sum by (job, policy) (rate(adrank_top_hides_total[30m]))
      - record: job_app:adrank_clicks:increase1h
        expr: sum by (job, app_id) (increase(adrank_clicks_total[1h]))
      - record: job_app:adrank_measured_clicks:increase1h
        expr: sum by (job, app_id) (increase(adrank_clicks_total{verdict!="UNMEASURED"}[1h]))
      - record: job_app:adrank_accidental:ratio_rate1h
        expr: |
          sum by (job, app_id) (increase(adrank_clicks_total{verdict="ACCIDENTAL"}[1h]))
            / job_app:adrank_measured_clicks:increase1h
      - record: job_app:adrank_unmeasured:ratio_rate1h
        expr: 1 - job_app:adrank_measured_clicks:increase1h / job_app:adrank_clicks:increase1h

  - name: adrank.alerts
    rules:
      - alert: AdrankErrors
        expr: job_rpc:adrank_request_errors:ratio_rate5m > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of {{ $labels.rpc }} calls fail'
      - alert: AdrankClicksNotCharged
        expr: sum by (job) (rate(adrank_item_errors_total{rpc="Bill"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Bill is refusing clicks
      - alert: AdrankSlow
        expr: job_rpc:adrank_request_duration_seconds:p99_rate5m{rpc="Rank"} > 0.002
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One Rank in a hundred takes over 2 ms
      - alert: AdrankSaturated
        expr: job_instance:adrank_worker_busy:ratio_rate5m > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The workers of {{ $labels.instance }} are nearly always busy'
      - alert: AdrankShedding
        expr: |
          sum by (job, instance, cause)
            (rate(adrank_refused_calls_total{cause=~"overload|memory"}[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is refusing calls: {{ $labels.cause }}'
      - alert: AdrankConnectionsNearLimit
        expr: |
          sum by (job, instance) (adrank_connections)
            / sum by (job, instance) (adrank_connections_limit) > 0.8
          or sum by (job, instance) (rate(adrank_accept_failures_total[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} can take few or no more connections'
      - alert: AdrankConnectionsDropped
        expr: sum by (job, cause) (rate(adrank_dropped_connections_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Clients are being cut off: {{ $labels.cause }}'
      - alert: AdrankModelStale
        # A model from logs without dates has no age, so the time since it was loaded stands in.
        expr: |
          max by (job) (adrank_model_age_seconds
            or (time() - adrank_model_loaded_timestamp_seconds)) > 8 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The model is more than 8 days old
      - alert: AdrankReloadFailed
        expr: adrank_file_usable == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refuses its {{ $labels.file }} file'
      - alert: AdrankServingFromArchive
        expr: adrank_model_from_archive == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} could not use its model file, and started on an earlier model'
      - alert: AdrankRolledBack
        expr: adrank_model_rolled_back == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} keeps out a model that a new replica would serve'
      - alert: AdrankStateNotSaved
        expr: adrank_state_saved == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot write to its state folder'
      - alert: AdrankReloadStuck
        expr: |
          time() - adrank_last_poll_timestamp_seconds
            - ignoring (file) group_left adrank_poll_interval_seconds > 120
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} is stuck reading its {{ $labels.file }} file'
      - alert: AdrankWorkerStuck
        expr: max by (job, instance) (adrank_worker_silence_seconds) > 5
        labels: {severity: critical}
        annotations:
          summary: 'A worker of {{ $labels.instance }} has stopped answering'
      - alert: AdrankLogLinesDropped
        expr: increase(adrank_log_lines_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The standard error of {{ $labels.instance }} does not take its log'
      - alert: AdrankDecisionLogLosing
        expr: rate(adrank_logged_auctions_total{result="dropped"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The decision log of {{ $labels.instance }} is losing auctions'
      - alert: AdrankDwellNotBelieved
        # Some apps stay so for good, so only a rise alerts, and for a day.
        expr: |
          max by (job, cause) (adrank_model_cannot_tell_apps)
            - min by (job, cause) (min_over_time(adrank_model_cannot_tell_apps[1d])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The fit no longer believes the dwell of some apps: {{ $labels.cause }}'
      - alert: AdrankVersionsDiffer
        expr: count by (job) (count by (job, version, policy_version) (adrank_model_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replicas serve different models or policies
      - alert: AdrankAccidentalShareDrift
        # With 1,000 clicks, chance moves a share by about a point.
        expr: |
          abs(job_app:adrank_accidental:ratio_rate1h
              - max by (job, app_id) (adrank_fitted_accidental_ratio)) > 0.05
            and job_app:adrank_measured_clicks:increase1h > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'The accidental share of {{ $labels.app_id }} is off its fitted one'
      - alert: AdrankUnmeasuredShareDrift
        expr: |
          abs(job_app:adrank_unmeasured:ratio_rate1h
              - max by (job, app_id) (adrank_fitted_unmeasured_ratio)) > 0.15
            and job_app:adrank_clicks:increase1h > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'The unmeasured share of {{ $labels.app_id }} is off its fitted one'
      - alert: AdrankRevenueGivenUp
        expr: |
          job_policy:adrank_paid_given_up:ratio_rate30m > 0.02
            or job_policy:adrank_ecpi_given_up:ratio_rate30m > 0.02
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: 'Policy {{ $labels.policy }} gives up over 2% of paid revenue or of eCPI'
      - alert: AdrankCertificateExpiring
        expr: adrank_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.file }} of {{ $labels.instance }} runs out within 7 days'
