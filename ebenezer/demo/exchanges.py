"""What NSE, BSE and the index sites would answer about the invented market."""

import io
import re
import zipfile
from datetime import date, timedelta

from ebenezer.demo import market
from ebenezer.demo.web import NOT_FOUND, Reply, Request, as_json
from ebenezer.sources.reading import day_of

_CLOSES = (
    "TradDt,BizDt,Sgmt,Src,FinInstrmTp,FinInstrmId,ISIN,TckrSymb,SctySrs,XpryDt,FininstrmActlXpryDt,StrkPric,"
    "OptnTp,FinInstrmNm,OpnPric,HghPric,LwPric,ClsPric,LastPric,PrvsClsgPric,UndrlygPric,SttlmPric,OpnIntrst,"
    "ChngInOpnIntrst,TtlTradgVol,TtlTrfVal,TtlNbOfTxsExctd,SsnId,NewBrdLotQty,Rmks,Rsvd1,Rsvd2,Rsvd3,Rsvd4"
)
_OLD_CLOSES = (
    "SYMBOL,SERIES,OPEN,HIGH,LOW,CLOSE,LAST,PREVCLOSE,TOTTRDQTY,TOTTRDVAL,TIMESTAMP,TOTALTRADES,ISIN,"
)
_LEVELS = (
    "Index Name,Index Date,Open Index Value,High Index Value,Low Index Value,Closing Index Value,"
    "Points Change,Change(%),Volume,Turnover (Rs. Cr.),P/E,P/B,Div Yield"
)
_LISTINGS = (
    "SYMBOL,NAME OF COMPANY, SERIES, DATE OF LISTING, PAID UP VALUE, MARKET LOT, ISIN NUMBER, FACE VALUE"
)


def day_in(text: str, layout: str) -> date:
    if (day := day_of(text, (layout,))) is None:
        raise ValueError(f"{text!r} is not a date")
    return day


def nse_closes(request: Request, today: date) -> Reply:
    day = day_in(_file_name(request), "BhavCopy_NSE_CM_0_0_0_%Y%m%d_F_0000.csv.zip")
    return _zipped(request, _closes(day, today, "NSE", "EQ")) if _published(day, today) else NOT_FOUND


def nse_old_closes(request: Request, today: date) -> Reply:
    day = day_in(_file_name(request), "cm%d%b%Ybhav.csv.zip")
    if not _published(day, min(today, date(2024, 7, 5))):
        return NOT_FOUND
    dated = f"{day:%d-%b-%Y}".upper()
    rows = [
        f"{share.symbol},EQ,{f'{market.close(share, day)},' * 6}1000,1000,{dated},10,{share.isin_on(day)},"
        for share in market.traded(day, today)
    ]
    return _zipped(request, [_OLD_CLOSES, *rows])


def bse_closes(request: Request, today: date) -> Reply:
    day = day_in(_file_name(request), "BhavCopy_BSE_CM_0_0_0_%Y%m%d_F_0000.CSV")
    if not _published(day, today):
        return Reply("<!doctype html><html><body><app-root></app-root></body></html>", "text/html")
    return Reply("\r\n".join(_closes(day, today, "BSE", "A")) + "\r\n")


def listings(request: Request, today: date) -> Reply:
    rows = [f"{s.symbol},{s.name},EQ,03-JAN-2005,2,1,{s.isin_on(today)},2" for s in market.COMPANIES]
    return Reply("\n".join([_LISTINGS, *rows, ""]))


def symbol_changes(request: Request, today: date) -> Reply:
    share = market.SHARES[0]
    return Reply(f"{share.name},GULAUTO,{share.symbol},04-JAN-2010\n")


def corporate_actions(request: Request, today: date) -> Reply:
    first, last = (day_in(request.query[end], "%d-%m-%Y") for end in ("from_date", "to_date"))
    split = "Face Value Split (Sub-Division) - From Rs 2/- Per Share To Re 1/- Per Share"
    listed = [(share, share.doubles_on, split) for share in market.SPLITS]
    listed += [(share, share.doubles_on, "Bonus 1:1") for share in market.BONUSES]
    listed += [(market.SHARES[0], date(last.year, 7, 15), "Dividend - Rs 4 Per Share")]
    rows = [
        {"symbol": share.symbol, "series": "EQ", "isin": share.isin, "comp": share.name, "faceVal": "2"}
        | {"subject": subject, "exDate": f"{day:%d-%b-%Y}", "recDate": f"{day:%d-%b-%Y}"}
        for share, day, subject in listed
        if day and first <= day <= min(last, today + timedelta(14))
        if request.query.get("symbol", share.symbol) == share.symbol
    ]
    return as_json(rows)


def index_closes(request: Request, today: date) -> Reply:
    day = day_in(_file_name(request), "ind_close_all_%d%m%Y.csv")
    rows = [f"{name},{day:%d-%m-%Y},-,-,-,{market.level(name, day)}{',-' * 7}" for name in market.INDICES]
    return Reply("\n".join([_LEVELS, *rows, ""])) if _published(day, today) else NOT_FOUND


def index_history(request: Request, today: date) -> Reply:
    asked = dict(re.findall(r"'(\w+)':'([^']*)'", request.body.decode()))
    first, last = (day_in(asked[end], "%d-%b-%Y") for end in ("startDate", "endDate"))
    rows = [
        {"Index Name": name, "HistoricalDate": f"{day:%d %b %Y}"}
        | dict.fromkeys(("OPEN", "HIGH", "LOW", "CLOSE"), str(market.level(name, day)))
        for name in market.INDICES
        if name.upper() == asked["name"].upper()
        for day in reversed(market.trading_days(first, min(last, today)))
    ]
    return as_json(rows)


def _file_name(request: Request) -> str:
    return request.path.rpartition("/")[2]


def _published(day: date, today: date) -> bool:
    return day <= today and market.trades_on(day)


def _closes(day: date, today: date, exchange: str, series: str) -> list[str]:
    start = f"{day},{day},CM,{exchange},STK"
    rows = [
        f"{start},{share.code},{share.isin_on(day)},{share.symbol},{series},,,,,{share.name.upper()},"
        f"{(str(market.close(share, day)) + ',') * 6},,,,1000,1000,10,F1,1,,,,,"
        for share in market.traded(day, today)
    ]
    return [_CLOSES, *rows]


def _zipped(request: Request, lines: list[str]) -> Reply:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_file_name(request).removesuffix(".zip")), "\n".join([*lines, ""]))
    return Reply(packed.getvalue(), "application/zip")
