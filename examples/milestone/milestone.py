from decimal import Decimal

from ebenezer.runtime.jobs import Outcome, Permanent, Skipped, Step, job

NET_WORTH = "SELECT net_worth FROM snapshots WHERE portfolio_id = $1 ORDER BY day DESC LIMIT 1"


@job("milestone", label="Distance to a goal", per_portfolio=True)
async def milestone(step: Step) -> Outcome:
    goal = step.params.get("goal")
    if not isinstance(goal, int) or goal <= 0:
        raise Permanent('give a goal in rupees, such as {"goal": 1000000}')
    net_worth: Decimal | None = await step.db.fetchval(NET_WORTH, step.portfolio_id)
    if net_worth is None:
        return Skipped("it has no snapshot yet")
    return f"{net_worth / goal:.0%} of the way"
