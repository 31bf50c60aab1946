"""The built-in jobs and chains."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

JOB_NAME = r"^[a-z][a-z0-9_-]{0,49}$"


class JobSpec(BaseModel):
    """How the coordinator and the step runner treat a job."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    name: str = Field(pattern=JOB_NAME)
    label: str
    service: str
    per_portfolio: bool = False
    # Steps in one message, and steps that one process runs at once.
    group: int = Field(default=20, ge=1, le=10_000)
    concurrency: int = Field(default=40, ge=1)
    attempts: int = Field(default=3, ge=1, le=100)
    time_limit_seconds: float = Field(default=600, gt=0)
    # Never running twice for one portfolio (or twice at all, if shared), whichever chains ask.
    exclusive: bool = True
    # Steps of a job that `needs_fresh` wait for other runs' steps of the jobs that `refresh`.
    refreshes: bool = False
    needs_fresh: bool = False


def _job(name: str, label: str, service: str, **options: Any) -> tuple[str, JobSpec]:
    return name, JobSpec(name=name, label=label, service=service, **options)


JOBS = dict(
    [
        _job("prices", "Exchange and fund prices", "prices", refreshes=True, time_limit_seconds=900),
        _job("benchmark", "Benchmark history", "prices", refreshes=True, time_limit_seconds=7200),
        _job("coins", "Coin prices", "prices", refreshes=True, time_limit_seconds=900),
        _job(
            "snapshot",
            "Net worth snapshot",
            "prices",
            per_portfolio=True,
            refreshes=True,
            group=200,
            concurrency=400,
        ),
        _job(
            "news",
            "Fetch and judge news",
            "news",
            per_portfolio=True,
            refreshes=True,
            time_limit_seconds=1800,
        ),
        _job(
            "notes", "Ebenezer's notes", "notes", per_portfolio=True, refreshes=True, time_limit_seconds=1800
        ),
        _job(
            "report", "Email report", "reports", per_portfolio=True, needs_fresh=True, group=5, concurrency=10
        ),
        _job("health", "Health check", "health"),
        # Each runs in the one service that holds the secret.
        _job("test-model", "Test the model", "notes", attempts=1),
        _job("test-mail", "Send a test mail", "reports", attempts=1),
        _job("test-alerts", "Send a test alert", "health", attempts=1),
        _job("http", "Call a URL", "webhooks", exclusive=False, concurrency=100, time_limit_seconds=3660),
    ]
)


class Chain(BaseModel):
    model_config = ConfigDict(frozen=True)

    label: str
    jobs: tuple[str, ...]


CHAINS = {
    "prices": Chain(label="Prices", jobs=("prices", "benchmark", "snapshot", "notes")),
    "crypto": Chain(label="Crypto", jobs=("coins", "snapshot", "notes")),
    "health": Chain(label="Health check", jobs=("health",)),
    "late-prices": Chain(label="Late prices", jobs=("prices", "snapshot")),
    "news": Chain(label="News", jobs=("news", "notes")),
    "report": Chain(label="Email report", jobs=("report",)),
    "import": Chain(label="Prices after an import", jobs=("prices", "benchmark", "snapshot")),
    "test-model": Chain(label="Test of the model", jobs=("test-model",)),
    "test-mail": Chain(label="Test of mail", jobs=("test-mail",)),
    "test-alerts": Chain(label="Test of alerts", jobs=("test-alerts",)),
}
