"""Saves rows as the files that people export."""

import csv
import io

import openpyxl


def as_table(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([str(row.get(name, "")) for name in names] for row in rows)]


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(as_table(rows))
    return text.getvalue()


def as_xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in as_table(rows):
        book.active.append(row)
    change(book.active)
    book.save(saved := io.BytesIO())
    return saved.getvalue()
