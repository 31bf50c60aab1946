import csv
import json
import re
from datetime import date
from fractions import Fraction
from math import prod

import pytest

from ebenezer.sources import actions, wording
from tests.sources.stub import answering, reply


def effects(subject):
    return " ".join(kind if kind == "flag" else f"{kind} {factor}" for kind, factor in wording.read(subject))


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("Bonus 1:1", "bonus 2"),
        ("Bonus- 1:2", "bonus 3/2"),
        ("BONUS ISSUE 5 : 1", "bonus 6"),
        ("Bonus Shares In The Ratio Of 1:3", "bonus 4/3"),
        ("Bonus 4:5 (Pursuant To Scheme Of Amalgamation)", "bonus 9/5"),
        ("Agm/Div-Rs 2/Bon-1:4", "bonus 5/4"),
        ("Bonus 1:2/Dividend Rs 1.10 Per Share", "bonus 3/2"),
        ("Fv Splt Frm Rs 5 To Rs 2", "split 5/2"),
        ("Fv Spl-Rs10tore1", "split 10"),
        ("Stock  Split From Rs.10/- to Rs.5/-", "split 2"),
        ("Sub-Division From Re 1/- Per Share To Re 0.50/- Per Share", "split 2"),
        ("Consolidation Of Equity Shares From Re 1 Per Share To Rs 10 Per Share", "split 1/10"),
        ("Bonus 1:1/Face Value Split (Sub-Division) - From Rs 10/- To Rs 2/-", "bonus 2 split 5"),
        ("Face Value Split From Rs 10 To Rs 2 And Bonus 1:2", "split 5 bonus 3/2"),
        ("Bonus 1:1/Rights 2:5 @ Premium Rs 4", "bonus 2 flag"),
        ("Scheme Of Arrangement - Bonus Ncrps 4:1", "flag"),
        ("Bonus Debentures 1:1", "flag"),
        ("Bonus Preference Shares 21:1", "flag"),
        ("Bonus 1 Dvr : 10 Eq Share", "flag"),
        ("Bonus 1:1 (Withdrawn)", "flag"),
        ("Bonus 1:0", "flag"),
        ("Bonus", "flag"),
        ("Bonus 1:1:2", "flag"),
        ("Face Value Split From Rs 2 To Rs 10", "flag"),
        ("Face Value Split From Rs 100 To 50 Paise", "flag"),
        ("Capital Reduction From Rs 10 To Rs 5", "flag"),
        ("Dividend - Re 0.70/- Per Share/ Right 26:151", "flag"),
        ("Demerger", "flag"),
        ("Something never seen", "flag"),
        ("Annual General Meeting/Dividend - Rs 3 Per Share", ""),
        ("Spl Div - Rs 10 To Be Paid In 2 Parts", ""),
        ("Buy Back", ""),
        ("Interest Payment", ""),
    ],
)
def test_a_wording_gives_its_factor_or_a_flag(subject, expected):
    assert effects(subject) == expected


def test_every_recorded_wording_agrees_with_a_plain_reading(shared):
    subjects = set()
    for path in (shared / "sources/corporate-actions").iterdir():
        text = path.read_text()
        for row in json.loads(text) if path.suffix == ".json" else csv.DictReader(text.splitlines()):
            subjects |= {row[column] for column in ("subject", "Purpose", "PURPOSE") if column in row}
    assert len(subjects) > 370
    for subject in subjects:
        factor = Fraction(1)
        if "Bonus" in subject and "Ncrps" not in subject:
            new, held = map(int, re.findall(r"\d+", subject.partition("Bonus")[2])[:2])
            factor *= Fraction(new + held, held)
        if re.search("Split|Splt|Sub-Division", subject):
            factor *= Fraction(*map(int, re.findall(r"\d+", subject)[-2:]))
        flagged = bool(re.search("Right|Demerger|Arrangement|Reduction|Resolution", subject))
        read = wording.read(subject)
        assert (prod(effect.factor for effect in read), wording.FLAG in read) == (factor, flagged), subject


def test_the_recorded_feeds(shared):
    folder = shared / "sources/corporate-actions"
    found = actions.parse((folder / "nse_corporate_actions.json").read_bytes())
    changes = {action.symbol: action.factor for action in found if action.kind != "flag"}
    assert changes == {"TEMBO": 10, "KIRLPNU": 2, "GOODLUCK": 3, "TDPOWERSYS": 2}
    assert [action.ex_date for action in found if action.symbol == "KIRLPNU"] == [date(2026, 8, 18)]
    assert {action.factor for action in found if action.symbol == "SIYSIL"} == {1}
    older = actions.parse((folder / "nse_actions_sample.json").read_bytes())
    assert [action.factor for action in older if action.symbol == "NESTLEIND"] == [10]
    on_bse = actions.parse((folder / "bse_corporate_actions.json").read_bytes())
    assert {action.symbol: action.factor for action in on_bse if action.kind != "flag"} == {
        **dict.fromkeys(("531910", "505283", "533553"), 2),
        "543926": 6,
        "543979": 4,
        "543997": 1.5,
    }


def feed(*subjects, day="18-Aug-2026"):
    rows = [
        {"symbol": "ACME", "series": f"E{n}", "subject": s, "exDate": day} for n, s in enumerate(subjects)
    ]
    return json.dumps(rows).encode()


def test_an_action_listed_twice_counts_once():
    found = actions.parse(feed("Bonus 1:1", "Bonus 1:1", "Bonus 1:1/Face Value Split From Rs 10 To Rs 5"))
    assert [(action.kind, action.factor) for action in found] == [("bonus", 2), ("split", 2)]


def test_two_ratios_for_one_bonus_are_flagged_and_not_applied():
    assert {(a.kind, a.factor) for a in actions.parse(feed("Bonus 1:1", "Bonus 1:2"))} == {("flag", 1)}


def test_an_action_with_no_ex_date_yet_is_left_out():
    assert actions.parse(feed("Bonus 1:1", day="-")) == []


async def test_actions_are_asked_for_ninety_days_at_a_time():
    async with answering(reply(feed("Bonus 1:1"))) as site:
        found = await actions.between(site.web, date(2026, 5, 1), date(2026, 8, 18))
    assert len(found) == 1
    spans = [(asked.query["from_date"], asked.query["to_date"]) for asked in site.asked]
    assert spans == [("01-05-2026", "29-07-2026"), ("30-07-2026", "18-08-2026")]
    assert site.asked[0].headers["referer"] == "https://www.nseindia.com/"
