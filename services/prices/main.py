"""The prices service: market data in, net worth out."""

from ebenezer.runtime.context import Service
from ebenezer.runtime.jobs import group_job, job
from services.prices import coins, history, latest, snapshot

service = Service(
    jobs=[
        job("prices")(latest.run),
        job("benchmark")(history.run),
        job("coins")(coins.run),
        group_job("snapshot")(snapshot.run),
    ]
)
