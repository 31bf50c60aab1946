groups:
  - name: ebenezer
    rules:
      - alert: EbenezerNoClockHoldsTheLease
        expr: (max(ebenezer_clock_lease_held) or vector(0)) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No clock holds the lease, so no schedule fires.
          description: Check that a clock is running with EBENEZER_SCHEDULER=true, and that it reaches the database.
      - alert: EbenezerPricesAreStale
        # Prices runs Monday to Friday, so a weekend is a gap of three days.
        expr: time() - max(ebenezer_schedule_last_success_timestamp_seconds{schedule="prices"}) > 76 * 3600
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Prices has not succeeded for over three days.
          description: See why with `ebenezer trace prices`.
      - alert: EbenezerRunsAreFailing
        expr: sum by (status) (increase(ebenezer_runs_total{status=~"failed|partial|interrupted"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A run ended {{ $labels.status }} in the last half hour.
          description: Find it with `ebenezer runs`.
      - alert: EbenezerStepsWaitLong
        expr: histogram_quantile(0.9, sum by (job, le) (rate(ebenezer_queue_wait_seconds_bucket[15m]))) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Steps of {{ $labels.job }} wait over five minutes for a worker.
          description: Add replicas of the service that runs this job.
      - alert: EbenezerMessagesAreBeingLost
        expr: sum(increase(ebenezer_resends_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Messages keep having to be sent again.
          description: Look for a memory or disk alarm, or restarts, in RabbitMQ's console.
      - alert: EbenezerDeadLetters
        expr: sum(increase(ebenezer_dead_letters_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A message could not be read.
          description: Admin lists it under dead letters.
