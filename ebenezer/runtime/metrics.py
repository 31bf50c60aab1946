"""Every Prometheus metric, in one place. Each process reports its own."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 1800, 7200)

LEASE_HELD = Gauge("ebenezer_clock_lease_held", "1 while this process's clock holds the lease.")
LATENESS = Histogram("ebenezer_lateness_seconds", "From a due time to its run's start.", buckets=_SECONDS)
RUNS = Counter("ebenezer_runs", "Runs that have ended.", ["status"])
RUN_SECONDS = Histogram("ebenezer_run_seconds", "How long runs took.", buckets=_SECONDS)
LAST_SUCCESS = Gauge(
    "ebenezer_schedule_last_success_timestamp_seconds",
    "When each instance-wide schedule last succeeded.",
    ["schedule"],
)
STEPS = Counter("ebenezer_steps", "Attempts that have ended.", ["job", "status"])
STEP_SECONDS = Histogram("ebenezer_step_seconds", "How long a job's calls took.", ["job"], buckets=_SECONDS)
QUEUE_WAIT = Histogram(
    "ebenezer_queue_wait_seconds", "The longest wait among steps claimed together.", ["job"], buckets=_SECONDS
)
RESENDS = Counter("ebenezer_resends", "Rows whose message the sweep had to publish again.", ["kind"])
DEAD_LETTERS = Counter("ebenezer_dead_letters", "Messages that no service could read.")
