# Example Prometheus alerts for `fabdump --metrics`. List this file under rule_files.
groups:
  - name: fabscope
    rules:
      # Every host that waits reports the same root, so five hundred stuck flows are one alert.
      - alert: FabricStall
        expr: max by (root) (fabscope_root_wait_seconds) > 10
        labels:
          severity: critical
        annotations:
          summary: "Peers have waited {{ $value | humanizeDuration }} on {{ $labels.root }}"
          description: "On a waiting host, 'systemctl kill -s USR1 fabdump' logs who waits for what."

      - alert: FabricError
        expr: sum by (id) (increase(fabscope_findings_total{severity="error"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} was raised"
          description: "See 'fabdump --explain {{ $labels.id }}', and the recording in /var/lib/fabscope."

      - alert: FabricLoss
        expr: sum by (instance) (increase(fabscope_findings_total{id=~".+[._]loss"}[5m])) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps seeing packets lost"
          description: "Capture at both ends and run 'fabdump --align' to find where."

      - alert: FabdumpDropsPackets
        expr: increase(fabscope_kernel_drops_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "fabdump on {{ $labels.instance }} cannot keep up"
          description: "Raise -B, or narrow the filter."

      - alert: FabdumpRecordingLost
        expr: increase(fabscope_recording_failures_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "fabdump on {{ $labels.instance }} could not write a recording"
          description: "The disk is probably full; the journal has the reason."

      - alert: FabdumpStuck
        expr: time() - fabscope_updated_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "fabdump on {{ $labels.instance }} has stopped analysing"
          description: "It is blocked on a write, to its log or to a recording."
