"""Edits, downtime, Run now and passing time, against a small model of the catch-up rules."""

from datetime import UTC, datetime, time, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ebenezer.timetable.catch_up import ActiveRun, Due, Hold, Skip, Start, is_missed, take_up
from ebenezer.timetable.cursor import Cursor, advance, retime
from ebenezer.timetable.times import DAYS, Timetable
from ebenezer.timetable.zones import INDIA

SLOT, MINUTE = timedelta(hours=3), timedelta(minutes=1)
MIDNIGHT = datetime(2026, 8, 17, tzinfo=INDIA).astimezone(UTC)

timetables = st.builds(
    Timetable,
    st.just(DAYS) | st.sets(st.sampled_from(DAYS), min_size=1).map(sorted).map(tuple),
    st.sets(st.sampled_from([time(hour) for hour in range(0, 24, 3)]), min_size=1).map(sorted).map(tuple),
    st.none(),
)
outages = st.sampled_from([set(), {"clock"}, {"coordinator"}, {"clock", "coordinator"}])


class Model:
    """The rules as a person would apply them: remember the latest time owed, and nothing else."""

    def __init__(self):
        self.owed, self.clock_saw_it, self.runs = None, False, []
        self.last_whole_run = None

    def moment(self, world, *, new_slot=False):
        local = world.now.astimezone(INDIA)
        timetable = world.timetable or Timetable()
        if new_slot and local.time() in timetable.times and f"{local:%a}".lower() in timetable.days:
            if world.busy and not world.away and not self.owed:
                self.runs.append(("skipped", world.now))
            else:
                self.owed, self.clock_saw_it = world.now, False
        self.clock_saw_it |= "clock" not in world.away
        if not self.owed or not self.clock_saw_it or "coordinator" in world.away:
            return
        missed = world.now - self.owed > MINUTE
        if missed and not (self.last_whole_run and self.last_whole_run < self.owed):
            self.owed = None
        elif not world.busy:
            self.runs.append(("catch_up" if missed else "schedule", self.owed))
            self.owed, self.last_whole_run = None, world.now


class Real:
    """The real decisions, wired together as the clock and the coordinator do it."""

    def __init__(self):
        self.cursor, self.dues, self.runs = Cursor(), [], []
        self.last_whole_run = None

    def edit(self, world, timetable):
        if world.timetable:
            self.cursor = advance(self.cursor, world.timetable, INDIA, world.now)
        self.cursor = retime(self.cursor, timetable, INDIA, world.now)
        self.dues = self.dues if timetable else []

    def moment(self, world):
        if "clock" not in world.away and world.timetable:
            cursor = advance(self.cursor, world.timetable, INDIA, world.now)
            if cursor.owed_at:
                missed = is_missed(cursor.owed_at, world.back_at["clock"])
                self.dues.append(Due(cursor.owed_at, cursor.owed_from, missed))
            self.cursor = cursor.paid()
        if "coordinator" in world.away or not self.dues:
            return
        decision = take_up(
            self.dues,
            now=world.now,
            available_since=world.back_at["coordinator"],
            last_whole_run_at=self.last_whole_run,
            active=world.busy and ActiveRun(world.busy, has_live_step=True),
            clock_owes_more=bool(self.cursor.owed_at) or self.cursor.next_due_at <= world.now,
        )
        latest, self.dues = self.dues[-1], []
        match decision:
            case Start(trigger):
                self.runs.append((trigger, latest.due_at))
                self.last_whole_run = world.now
            case Skip():
                self.runs.append(("skipped", latest.due_at))
            case Hold():
                self.dues = [latest._replace(held=True)]


def api_answers(world):
    return "coordinator" not in world.away


class World(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.slot, self.now = MIDNIGHT, MIDNIGHT + 10 * MINUTE
        self.timetable, self.busy, self.away = None, None, set()
        self.back_at = {"clock": self.now, "coordinator": self.now}
        self.model, self.real = Model(), Real()

    def moment(self, *, new_slot=False):
        self.model.moment(self, new_slot=new_slot)
        self.real.moment(self)

    @initialize(timetable=timetables)
    def create(self, timetable):
        self.edit(timetable)

    def leave_away(self, services):
        # Coming back, within its minute, to a due time that meets an active run is in the table of cases.
        if self.busy and self.now - self.slot <= MINUTE:
            services = services | self.away
        self.back_at |= dict.fromkeys(self.away - services, self.now)
        self.away = services
        self.moment()

    @rule(
        slots=st.integers(1, 30), seconds=st.sampled_from([3600, 61, 60, 30]), during=outages, after=outages
    )
    def pass_time(self, slots, seconds, during, after):
        self.leave_away(during)
        for _ in range(slots):
            self.now = self.slot = self.slot + SLOT
            self.moment(new_slot=True)
        self.now += timedelta(seconds=seconds)
        self.leave_away(after)

    @precondition(api_answers)
    @rule(timetable=timetables | st.none())
    def edit(self, timetable):
        self.real.edit(self, timetable)
        self.timetable = timetable
        self.model.owed = self.model.owed if timetable else None
        self.moment()

    @precondition(lambda self: api_answers(self) and not self.busy)
    @rule(whole_chain=st.booleans(), lasts=st.booleans())
    def run_now(self, whole_chain, lasts):
        self.busy = self.now if lasts else None
        if whole_chain:
            self.model.last_whole_run = self.real.last_whole_run = self.now

    @precondition(lambda self: api_answers(self) and self.busy)
    @rule()
    def the_run_ends(self):
        self.busy = None
        self.moment()

    @rule(slots=st.integers(1, 30), runs=st.booleans(), edits=st.lists(st.none() | timetables, max_size=2))
    def act_while_the_clock_is_away(self, slots, runs, edits):
        """Where most of the rules meet, which the other steps seldom line up to reach."""
        self.pass_time(slots, 3600, {"clock"}, {"clock"})
        if runs and not self.busy:
            self.run_now(whole_chain=True, lasts=False)
        for timetable in edits:
            self.edit(timetable)
        self.leave_away(set())

    @invariant()
    def the_same_runs_are_made(self):
        assert self.real.runs == self.model.runs

    @invariant()
    def no_due_time_makes_two_runs(self):
        times = [due_at for _, due_at in self.real.runs]
        assert times == sorted(set(times))


TestCatchUpRules = World.TestCase
TestCatchUpRules.settings = settings(max_examples=150, stateful_step_count=25)
