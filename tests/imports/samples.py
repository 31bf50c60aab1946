"""Runs the importer without a database."""

import io
import zipfile
from datetime import date

import openpyxl

from ebenezer.ledger.identity import Listing
from ebenezer.ledger.importing.matching import Directory
from ebenezer.ledger.importing.planning import plan
from ebenezer.ledger.lots import positions

TODAY = date(2026, 8, 18)
RELIANCE, INFY, TCS = "INE002A01018", "INE009A01021", "INE467B01029"
FLEXI = "INF879O01027"
LISTINGS = [
    Listing(RELIANCE, "nse", "RELIANCE", "2885", "RELIANCE INDUSTRIES LTD"),
    Listing(INFY, "nse", "INFY", "1594", "INFOSYS LIMITED"),
    Listing(INFY, "bse", "INFY", "500209", "INFOSYS LTD."),
    Listing(TCS, "companies", "TCS", None, "Tata Consultancy Services Limited"),
    Listing("INE155A01022", "nse", "TMPV", "3456", "TATA MOTORS PASS VEH LTD"),
    Listing("INE062A01020", "bse", "SBIN", "500112", "STATE BANK OF INDIA"),
    Listing(FLEXI, "amfi", None, "122639", "Parag Parikh Flexi Cap Fund - Direct Plan - Growth"),
    Listing("INF879O01019", "amfi", None, "122640", "Parag Parikh Flexi Cap Fund - Regular Plan - Growth"),
    Listing("INF789F01XA0", "amfi", None, "120716", "UTI Nifty 50 Index Fund - Growth Option- Direct"),
    Listing("INF789F01WY2", "amfi", None, "120717", "UTI Nifty 50 Index Fund - Direct Plan - IDCW"),
]


class Portfolio:
    def __init__(self, listings=LISTINGS):
        self.directory = Directory(listings)
        self.entries = []

    def load(self, data, answers=None, today=TODAY):
        data = data.encode() if isinstance(data, str) else data
        planned = plan(data, answers or {}, today, self.entries, lambda: self.directory)
        self.entries = sorted(self.entries + planned.added, key=lambda entry: (entry.trade.day, entry.second))
        return planned

    @property
    def positions(self):
        return positions([entry.trade for entry in self.entries])

    @property
    def held(self):
        return {key: (held.quantity, round(held.cost, 2)) for key, held in self.positions.items()}


def held(data, answers=None):
    portfolio = Portfolio()
    portfolio.load(data, answers)
    return portfolio.held


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
