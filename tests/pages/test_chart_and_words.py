from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ebenezer.ledger.results import Point
from ebenezer.timetable.zones import INDIA
from services.coordinator.pages import words
from services.coordinator.pages.chart import MOST_POINTS, chart_of


def past(worths, in_index=()):
    index = dict(enumerate(in_index))
    return [
        Point(date(2026, 1, 1) + timedelta(n), Decimal(worth), Decimal(0), 0, index.get(n))
        for n, worth in enumerate(worths)
    ]


def test_lines_are_drawn_against_round_levels_and_break_where_the_index_has_no_figure():
    chart = chart_of(past([100_000, 250_000, 400_000], [Decimal(100_000), None, Decimal(175_000)]))
    assert (chart.worth, chart.index) == ("M0.0,100.0 50.0,50.0 100.0,0.0", "M0.0,100.0M100.0,75.0")
    assert [label for _, label in chart.levels][:3] == ["₹1 lakh", "₹1.5 lakh", "₹2 lakh"]
    assert chart.readings[1] == (50, "2 Jan 2026", "₹2,50,000", "no figure")


def test_one_day_makes_no_chart_and_a_long_past_keeps_both_its_ends():
    assert chart_of(past([5])) is None
    days = past(range(3651))
    points = chart_of(days).points
    assert (points[0], points[-1]) == (days[0], days[-1]) and len(points) <= MOST_POINTS + 1


@given(st.lists(st.decimals(-(10**30), 10**30, places=2), min_size=2, max_size=5))
def test_any_past_fits_between_a_few_levels_that_read_differently(worths):
    chart = chart_of(past(worths))
    assert all(0 <= float(pair.split(",")[1]) <= 100 for pair in chart.worth.split())
    assert 2 <= len({label for _, label in chart.levels}) == len(chart.levels) <= 8


@pytest.mark.parametrize(
    ("instant", "written"),
    [
        ("2026-08-18T18:29Z", "today 23:59"),
        ("2026-08-18T18:30Z", "tomorrow 00:00"),
        ("2026-08-14T13:15Z", "Fri 14 Aug 18:45"),
        ("2025-08-14T13:15Z", "14 Aug 2025 18:45"),
    ],
)
def test_a_moment_is_written_in_the_instances_zone(instant, written):
    assert words.moment(datetime.fromisoformat(instant), datetime(2026, 8, 18, 9, tzinfo=INDIA)) == written
