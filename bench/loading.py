"""Loading a day's full NSE, BSE and AMFI files, beside a bare `csv` read and COPY of the same rows.

Both run as jobs in one worker and are handed the recorded files from memory. The bare side keeps
the same three columns, in a table with the same indexes.
"""

import csv
import gzip
import io
import zipfile
from datetime import date
from functools import cache
from pathlib import Path
from time import perf_counter

from ebenezer.runtime.jobs import job
from services.prices import files
from services.prices.work import Work, side_by_side

SOURCES = Path(__file__).resolve().parents[2] / "shared" / "sources"
DAYS = (date(2026, 8, 17), date(2026, 8, 18))


@cache
def _bodies(day):
    navs = SOURCES / f"amfi/2026-08-{day.day + 1}/NAVAll.txt.gz"
    return {
        "NSE": (SOURCES / f"nse/rebuilt/BhavCopy_NSE_CM_0_0_0_{day:%Y%m%d}_F_0000.csv.zip").read_bytes(),
        "BSE": gzip.decompress(
            (SOURCES / f"bse/BhavCopy_BSE_CM_0_0_0_{day:%Y%m%d}_F_0000.CSV.gz").read_bytes()
        ),
        "AMFI": gzip.decompress(navs.read_bytes()),
    }


class _FromMemory:
    def __init__(self, bodies):
        self._bodies = bodies

    async def read(self, party, _url, parse, **_):
        return parse(self._bodies[party.name])


@job("load")
async def load(step):
    work, began = Work(step, _FromMemory(_bodies(step.today))), perf_counter()
    nse, bse, _ = files.DAILY
    done = await side_by_side(
        nse.load(work, step.today), bse.load(work, step.today), files.load_latest_navs(work)
    )
    assert not any(isinstance(part, Exception) for part in done), done
    return str(perf_counter() - began)


@job("load-bare")
async def load_bare(step):
    bodies, day, began = _bodies(step.today), str(step.today), perf_counter()
    with zipfile.ZipFile(io.BytesIO(bodies["NSE"])) as archive:
        texts = {"nse": archive.read(archive.namelist()[0]), "bse": bodies["BSE"]}
    rows = {}
    for source, text in texts.items():
        header, *lines = csv.reader(text.decode().splitlines())
        isin, close = header.index("ISIN"), header.index("ClsPric")
        rows |= {(line[isin], source): line[close] for line in lines}
    for line in csv.reader(bodies["AMFI"].decode().splitlines()[1:], delimiter=";"):
        if len(line) > 5:
            rows |= {(isin, "amfi"): line[-2] for isin in line[1:3] if len(isin) == 12}
    text = "".join(f"{isin}\t{source}\t{day}\t{price}\n" for (isin, source), price in rows.items())
    async with step.db.connection() as db:
        columns = ("instrument", "source", "day", "price")
        await db.copy_to_table("bare_closes", source=io.BytesIO(text.encode()), columns=columns)
    return str(perf_counter() - began)


async def measure(rig):
    """Milliseconds on the first day, when every instrument is new, and on the next."""
    await rig.db.execute("CREATE TABLE bare_closes (LIKE closes INCLUDING INDEXES)")
    await rig.ours("coordinator", "bench")
    schedule = await rig.chain("load", "load", "load-bare")
    figures = {}
    for day, which in zip(DAYS, ("first day", "any later day"), strict=True):
        await rig.system.set_time(f"{day}T22:00+05:30")
        run = await rig.system.run(schedule)
        assert run["status"] == "succeeded", run
        ours, bare = (float(step["message"]) * 1000 for step in await rig.system.steps(run))
        figures |= {
            f"Ebenezer, {which} (ms)": ours,
            f"Bare, {which} (ms)": bare,
            f"Ratio, {which}": ours / bare,
        }
    return figures
