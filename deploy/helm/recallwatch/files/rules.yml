# For any models. Written by `make generated`. Do not edit.
groups:
- name: recallwatch
  rules:
  - alert: RecallwatchFloorBreached
    expr: |-
      max by (model, version, class, metric, segment, value) ((recallwatch_floor_breached{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="floor"}) or (recallwatch_segment_floor_breached{model!=""} unless ignoring (kind) recallwatch_segment_check_silenced{model!="", kind="floor"})) == 1
      or
      max by (model, version, class, metric, segment, value) (ALERTS{model!="", alertname="RecallwatchFloorBreached"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, version, class, metric, segment, value) ((recallwatch_floor_breached{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="floor"}) or (recallwatch_segment_floor_breached{model!=""} unless ignoring (kind) recallwatch_segment_check_silenced{model!="", kind="floor"}))
    labels:
      severity: "page"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }}{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }} is under its
        floor
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }}{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }} is under its
        floor.{{ if $labels.segment }}{{ with query (printf "recallwatch_segment_check_value{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q,kind=\"floor\"}
        and ignoring (kind) recallwatch_segment_floor_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q}
        == 1" $labels.model $labels.version $labels.class $labels.metric $labels.segment $labels.value) }}{{ with first .
        }} Seen: {{ .Value | printf "%.3g" }}.{{ end }}{{ end }}{{ with query (printf "recallwatch_segment_floor{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q}
        and ignoring (kind) recallwatch_segment_floor_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q}
        == 1" $labels.model $labels.version $labels.class $labels.metric $labels.segment $labels.value) }}{{ with first .
        }} The floor is {{ .Value | printf "%.3g" }}.{{ end }}{{ end }}{{ with query (printf "recallwatch_segment_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q,kind=\"floor\"}"
        $labels.model $labels.version $labels.class $labels.metric $labels.segment $labels.value) }}{{ with first . }} The
        evidence starts at {{ .Value | humanizeTimestamp }}.{{ end }}{{ end }}{{ else }}{{ with query (printf "recallwatch_check_value{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"floor\"}
        and ignoring (kind) recallwatch_floor_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} == 1" $labels.model
        $labels.version $labels.class $labels.metric) }}{{ with first . }} Seen: {{ .Value | printf "%.3g" }}.{{ end }}{{
        end }}{{ with query (printf "recallwatch_floor{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} and ignoring (kind)
        recallwatch_floor_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} == 1" $labels.model $labels.version
        $labels.class $labels.metric) }}{{ with first . }} The floor is {{ .Value | printf "%.3g" }}.{{ end }}{{ end }}{{
        with query (printf "recallwatch_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"floor\"}"
        $labels.model $labels.version $labels.class $labels.metric) }}{{ with first . }} The evidence starts at {{ .Value
        | humanizeTimestamp }}.{{ end }}{{ end }}{{ end }} Run `recallwatch explain` to see where it fails. Clearing takes
        many good cases: once a fix is live, add its time to `fixes` to end this page.
      runbook_url: docs/runbook.md#recallwatchfloorbreached
  - alert: RecallwatchScoresDead
    expr: |-
      max by (model, version, class, metric) ((recallwatch_output_breached{model!="", metric="dead_scores"} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="output"})) == 1
      or
      max by (model, version, class, metric) (ALERTS{model!="", alertname="RecallwatchScoresDead"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, version, class, metric) ((recallwatch_output_breached{model!="", metric="dead_scores"} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="output"}))
    labels:
      severity: "page"
    annotations:
      summary: '{{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: the scores are dead'
      description: >-
        Nearly all rows of {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }} get the same score, or none.{{
        with query (printf "recallwatch_check_value{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"output\"} and
        ignoring (kind) recallwatch_output_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} == 1" $labels.model
        $labels.version $labels.class $labels.metric) }}{{ with first . }} Seen: {{ .Value | humanizePercentage }} of rows.{{
        end }}{{ end }}{{ with query (printf "recallwatch_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"output\"}"
        $labels.model $labels.version $labels.class $labels.metric) }}{{ with first . }} It began at {{ .Value | humanizeTimestamp
        }}.{{ end }}{{ end }} Check the last deploy and the model's inputs: `recallwatch explain` says what changed.
      runbook_url: docs/runbook.md#recallwatchscoresdead
  - alert: RecallwatchOutputSuspect
    expr: |-
      max by (model, version, class) ((recallwatch_output_breached{model!="", metric!="dead_scores"} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="output"})) == 1
      or
      max by (model, version, class) (ALERTS{model!="", alertname="RecallwatchOutputSuspect"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, version, class) ((recallwatch_output_breached{model!="", metric!="dead_scores"} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="output"}))
    labels:
      severity: "ticket"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: class {{ $labels.class }} is probably being
        missed
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: class {{ $labels.class }} is probably being
        missed, by what the model puts out. Labels have not confirmed it.{{ range query (printf "min by (metric) (recallwatch_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,kind=\"output\"})"
        $labels.model $labels.version $labels.class) }} Its {{ .Labels.metric }} is too low since {{ .Value | humanizeTimestamp
        }}.{{ end }} Run `recallwatch explain` to see what changed.
      runbook_url: docs/runbook.md#recallwatchoutputsuspect
  - alert: RecallwatchInputBroken
    expr: |-
      max by (model, column) ((recallwatch_input_state{model!=""} == bool 3)) == 1
      or
      max by (model, column) (ALERTS{model!="", alertname="RecallwatchInputBroken"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, column) ((recallwatch_input_state{model!=""} == bool 3))
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: the input {{ $labels.column }} has broken'
      description: >-
        The input {{ $labels.column }} of {{ $labels.model }} has broken{{ range query (printf "topk(1, recallwatch_input_broken{model=%[1]q,column=%[2]q})"
        $labels.model $labels.column) }} ({{ .Labels.change }}){{ end }}{{ with query (printf "recallwatch_input_break_start_timestamp_seconds{model=%[1]q,column=%[2]q}"
        $labels.model $labels.column) }}{{ with first . }}, at {{ .Value | humanizeTimestamp }}{{ end }}{{ end }}. Run `recallwatch
        explain` to see what it costs. If the change is meant, add it to `accepted_inputs`.
      runbook_url: docs/runbook.md#recallwatchinputbroken
  - alert: RecallwatchDriftDetected
    expr: |-
      max by (model, version, class) ((recallwatch_drift_detected{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="drift"})) == 1
      or
      max by (model, version, class) (ALERTS{model!="", alertname="RecallwatchDriftDetected"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, version, class) ((recallwatch_drift_detected{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="drift"}))
    labels:
      severity: "ticket"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: class {{ $labels.class }} has drifted from
        the baseline
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: class {{ $labels.class }} has differed from
        the baseline for longer than its days ordinarily do.{{ range query (printf "min by (metric) (recallwatch_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,kind=\"drift\"})"
        $labels.model $labels.version $labels.class) }} In {{ .Labels.metric }} since {{ .Value | humanizeTimestamp }}.{{
        end }} The status page says by how much.
      runbook_url: docs/runbook.md#recallwatchdriftdetected
  - alert: RecallwatchCeilingBreached
    expr: |-
      max by (model, version, class, metric) ((recallwatch_ceiling_breached{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="ceiling"})) == 1
      or
      max by (model, version, class, metric) (ALERTS{model!="", alertname="RecallwatchCeilingBreached"})
        and on (model) (recallwatch_source_up{model!=""} or last_over_time(recallwatch_source_up{model!=""}[6h]) unless on (job, instance) recallwatch_config_reload_ok)
        unless on (model) recallwatch_source_up{model!=""} == 1
        unless on (model, version, class, metric) ((recallwatch_ceiling_breached{model!=""} unless ignoring (kind) recallwatch_check_silenced{model!="", kind="ceiling"}))
    labels:
      severity: "ticket"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }} is over its ceiling
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }} is over its ceiling.{{ with query (printf "recallwatch_check_value{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"ceiling\"}
        and ignoring (kind) recallwatch_ceiling_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} == 1" $labels.model
        $labels.version $labels.class $labels.metric) }}{{ with first . }} Seen: {{ .Value | printf "%.3g" }}.{{ end }}{{
        end }}{{ with query (printf "recallwatch_ceiling{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} and ignoring
        (kind) recallwatch_ceiling_breached{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q} == 1" $labels.model $labels.version
        $labels.class $labels.metric) }}{{ with first . }} The ceiling is {{ .Value | printf "%.3g" }}.{{ end }}{{ end }}{{
        with query (printf "recallwatch_breach_start_timestamp_seconds{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,kind=\"ceiling\"}"
        $labels.model $labels.version $labels.class $labels.metric) }}{{ with first . }} The evidence starts at {{ .Value
        | humanizeTimestamp }}.{{ end }}{{ end }} Run `recallwatch calibrate`.
      runbook_url: docs/runbook.md#recallwatchceilingbreached
  - alert: RecallwatchDipsRecur
    expr: >-
      max by (model, version, class, metric, segment, value) (recallwatch_recurring_dips{model!=""} or recallwatch_segment_recurring_dips{model!=""})
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }}{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }} keeps dipping
        under its floor
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }}{{ with $labels.segment }} where {{ . }} is {{ $labels.value }}{{ end }} dips under its
        floor{{ range query (printf "topk(1, recallwatch_recurring_dips{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q}
        or recallwatch_segment_recurring_dips{model=%[1]q,version=%[2]q,class=%[3]q,metric=%[4]q,segment=%[5]q,value=%[6]q})"
        $labels.model $labels.version $labels.class $labels.metric $labels.segment $labels.value) }} {{ .Labels.pattern }}{{
        end }}. Its level holds overall, so this does not page.
      runbook_url: docs/runbook.md#recallwatchdipsrecur
  - alert: RecallwatchFloorUnknown
    expr: |-
      count by (model, version, class, metric, segment, reason) (max by (model, version, class, metric, segment, value, reason) (
        (recallwatch_check_unknown{model!="", kind="floor", reason!~"stale|lacks_rows|too_many_rejected"} or recallwatch_segment_check_unknown{model!="", kind="floor", reason!~"stale|lacks_rows|too_many_rejected"}) unless on (job, instance, model) recallwatch_source_up{model!=""} == 0
      ))
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }} cannot be judged
      description: >-
        {{ $labels.model }}{{ with $labels.version }} version {{ . }}{{ end }}: {{ $labels.metric }}{{ with $labels.class
        }} of class {{ . }}{{ end }} cannot be compared with its floor{{ with $labels.segment }} for {{ $value }} of the values
        of {{ . }}{{ end }} ({{ $labels.reason }}), so a breach would go unseen.
      runbook_url: docs/runbook.md#recallwatchfloorunknown
  - alert: RecallwatchSourceDown
    expr: min by (model) (recallwatch_source_up{model!=""}) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: a source cannot be read'
      description: >-
        The last refresh of {{ $labels.model }} failed, so its gauges stand still.{{ with query (printf "recallwatch_last_success_timestamp_seconds{model=%[1]q}"
        $labels.model) }}{{ with first . }} The last success was at {{ .Value | humanizeTimestamp }}.{{ end }}{{ end }} The
        status page shows the error.
      runbook_url: docs/runbook.md#recallwatchsourcedown
  - alert: RecallwatchSourceOutage
    expr: max by (model, source, reason) (recallwatch_source_outage{model!=""}) == 1
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: the source of {{ $labels.source }} has lost its rows'
      description: >-
        The source of {{ $labels.source }} of {{ $labels.model }} {{ if eq $labels.reason "empty" }}is empty{{ else if eq
        $labels.reason "shrunk" }}has lost over half of its unexpired rows{{ else }}has gone back in time by more than a window{{
        end }}. Results and pages stand as they were until the rows are back.
      runbook_url: docs/runbook.md#recallwatchsourceoutage
  - alert: RecallwatchWindowsStranded
    expr: max by (model) (recallwatch_stranded_windows{model!=""}) > 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: windows cannot become final'
      description: >-
        {{ $value }} of the windows of {{ $labels.model }} lost their rows before their labels were complete, so a breach
        in them would go unseen.
      runbook_url: docs/runbook.md#recallwatchwindowsstranded
  - alert: RecallwatchRefreshStuck
    expr: |-
      max by (model) (
        time() - recallwatch_refresh_start_timestamp_seconds{model!=""} > recallwatch_refresh_timeout_seconds{model!=""}
        or
        time() - recallwatch_last_success_timestamp_seconds{model!=""} > 2 * recallwatch_refresh_interval_seconds{model!=""} + recallwatch_refresh_timeout_seconds{model!=""} unless on (job, instance, model) recallwatch_source_up{model!=""} == 0
      )
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: refreshes do not finish'
      description: '{{ $labels.model }} has had no new result for at least {{ $value | humanizeDuration }}.'
      runbook_url: docs/runbook.md#recallwatchrefreshstuck
  - alert: RecallwatchPredictionsStale
    expr: >-
      max by (model) (recallwatch_predictions_stale{model!=""} unless on (job, instance, model) recallwatch_source_up{model!=""}
      == 0 unless on (job, instance, model) recallwatch_source_outage{model!=""}) == 1
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: predictions have stopped'
      description: >-
        {{ $labels.model }} has no prediction within stale_after.{{ with query (printf "recallwatch_newest_prediction_timestamp_seconds{model=%[1]q}"
        $labels.model) }}{{ with first . }} The newest is from {{ .Value | humanizeTimestamp }}.{{ end }}{{ end }}
      runbook_url: docs/runbook.md#recallwatchpredictionsstale
  - alert: RecallwatchLabelsStalled
    expr: >-
      max by (model) (recallwatch_labels_stalled{model!=""} unless on (job, instance, model) recallwatch_source_up{model!=""}
      == 0 unless on (job, instance, model) recallwatch_source_outage{model!=""}) == 1
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: labels have stopped'
      description: >-
        {{ $labels.model }} gets no new labels, or none for one predicted class, so no window becomes final.{{ with query
        (printf "recallwatch_newest_label_timestamp_seconds{model=%[1]q}" $labels.model) }}{{ with first . }} The newest is
        from {{ .Value | humanizeTimestamp }}.{{ end }}{{ end }}
      runbook_url: docs/runbook.md#recallwatchlabelsstalled
  - alert: RecallwatchRowsRejected
    expr: max by (model) (recallwatch_rejected_ratio{model!=""}) > 0.01
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: rows are rejected'
      description: '{{ $value | humanizePercentage }} of the newest 28 days'' rows of {{ $labels.model }} were rejected.'
      runbook_url: docs/runbook.md#recallwatchrowsrejected
  - alert: RecallwatchOutcomesUnmatched
    expr: >-
      max by (model) (recallwatch_unmatched_outcome_rows{model!=""} / recallwatch_outcome_rows{model!=""} > 0.05)
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: outcomes match no prediction'
      description: >-
        {{ $value | humanizePercentage }} of the outcomes of {{ $labels.model }} have an id that no prediction has.
      runbook_url: docs/runbook.md#recallwatchoutcomesunmatched
  - alert: RecallwatchAuditFailed
    expr: min by (model) (recallwatch_audit_ok{model!=""}) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: a scheduled audit failed'
      description: The last scheduled audit of {{ $labels.model }} was not written. The daemon's log has the error.
      runbook_url: docs/runbook.md#recallwatchauditfailed
  - alert: RecallwatchAuditOverdue
    expr: >-
      max by (model) (recallwatch_as_of_timestamp_seconds{model!=""} - recallwatch_audit_due_timestamp_seconds{model!=""})
      > 3600
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: a scheduled audit is overdue'
      description: An audit of {{ $labels.model }} fell due {{ $value | humanizeDuration }} ago and is not written.
      runbook_url: docs/runbook.md#recallwatchauditoverdue
  - alert: RecallwatchStateNotStored
    expr: min by (model) (recallwatch_state_up{model!=""}) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: results are not stored'
      description: >-
        The results of {{ $labels.model }} could not be written to the state. Its gauges are current, but its history is not.
      runbook_url: docs/runbook.md#recallwatchstatenotstored
  - alert: RecallwatchRowStoreFailed
    expr: min by (model) (recallwatch_row_store_ok{model!=""}) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: the row store has failed'
      description: >-
        The row store of {{ $labels.model }} cannot be used, or has lost files within six hours. Results still come from the
        sources, but open windows whose rows have expired take no labels.
      runbook_url: docs/runbook.md#recallwatchrowstorefailed
  - alert: RecallwatchSeriesMissing
    expr: min by (model) (recallwatch_export_ok{model!=""}) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: '{{ $labels.model }}: series are missing from the scrape'
      description: >-
        Some gauges of {{ $labels.model }} are not exported.{{ with query (printf "recallwatch_dropped_series{model=%[1]q}"
        $labels.model) }}{{ with first . }} Series over the limit: {{ .Value | printf "%.0f" }}.{{ end }}{{ end }}
      runbook_url: docs/runbook.md#recallwatchseriesmissing
  - alert: RecallwatchDaemonDown
    expr: count by (job) (up{job="recallwatch"} == 0)
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: recallwatch is down
      description: >-
        Prometheus cannot scrape {{ $value }} of the targets of the job {{ $labels.job }}. Without another replica, a breach
        would go unseen.
      runbook_url: docs/runbook.md#recallwatchdaemondown
  - alert: RecallwatchDaemonAbsent
    expr: absent(up{job="recallwatch"})
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: recallwatch is not scraped
      description: Prometheus has no target in the job {{ $labels.job }}.
      runbook_url: docs/runbook.md#recallwatchdaemonabsent
  - alert: RecallwatchReloadFailed
    expr: min by (job) (recallwatch_config_reload_ok) == 0
    for: 600s
    labels:
      severity: "ticket"
    annotations:
      summary: recallwatch refused its new config
      description: The last reload failed, so the config from before it still runs. The daemon's log has the mistake.
      runbook_url: docs/runbook.md#recallwatchreloadfailed
