"""Files as people would bring them."""

import io
import zipfile

import openpyxl


def skill_text(name, body="Do it well.", description="About it."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as written:
        for path, content in files.items():
            written.writestr(path, content)
    return archive.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


JIRA = """\
Summary,Issue key,Issue id,Status,Priority,Assignee,Due date,Labels,Labels,Parent,Description
Show the dock,BIKE-2,10002,To Do,High,Writer,14/Mar/27 12:00 AM,maps,ios,10001,"Two
lines"
Docks,BIKE-1,10001,In Progress,Medium,,,,,,
Old thing,BIKE-3,10003,Closed,Lowest,Somebody Else,,,,,
"""


def workbook_with(rows_xml):
    """A backlog of one card, with these rows below it."""
    made = io.BytesIO()
    book = openpyxl.Workbook()
    book.active.append(["Title"])
    book.active.append(["A card"])
    book.save(made)
    changed = io.BytesIO()
    with zipfile.ZipFile(made) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", rows_xml + b"</sheetData>"))
    return changed.getvalue()
