# Example Prometheus alert rules. docs/operating.md has the metrics and a scrape job.
groups:
  - name: gamenode
    rules:
      - alert: GamenodeDown
        expr: up{job="gamenode"} == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} does not answer. If no node is left, start one or run `gamenode drain`."

      - alert: GamenodeWriteBackStalled
        expr: gamenode_write_back_age_seconds > 30
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "SQL is {{ $value | humanizeDuration }} behind {{ $labels.instance }}. Check MySQL."

      - alert: GamenodeBacklogFilling
        expr: gamenode_backlog_bytes / gamenode_backlog_limit_bytes > 0.5
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} refuses updates once its backlog is full. Check MySQL."

      - alert: GamenodeRefusingUpdates
        expr: rate(gamenode_updates_refused_total[1m]) > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is at limits.updates_in_flight or limits.backlog_mib."

      - alert: GamenodeJournalDown
        expr: gamenode_journal_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "Updates on {{ $labels.instance }} wait for SQL. Check Redis."

      - alert: GamenodePlayersFrozen
        expr: max(gamenode_frozen_players) > 0
        labels: { severity: page }
        annotations:
          summary: "SQL has rejected changes, and {{ $value }} players cannot play. Run `gamenode parked`."

      - alert: GamenodeSlowAcknowledgements
        expr: histogram_quantile(0.99, rate(gamenode_ack_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "Updates on {{ $labels.instance }} wait {{ $value | humanizeDuration }} at the 99th percentile."

      - alert: GamenodeLoginsQueued
        expr: gamenode_mailbox_depth{actor="tier"} > 10000
        for: 2m
        labels: { severity: ticket }
        annotations:
          summary: "Logins and logouts on {{ $labels.instance }} wait for SQL."

      - alert: GamenodeUpdatesPanic
        expr: increase(gamenode_update_panics_total[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "The game's code has panicked in an update on {{ $labels.instance }}. Nothing was changed."

      - alert: GamenodeNodeDied
        expr: increase(gamenode_seats_closed_total[10m]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} has recovered the journal of a node that did not shut down."
