"""A program: prints the names of the sheets of WORKBOOK as JSON, and then saves each sheet as FOLDER/N.

It has a process of its own because one stray cell in a far corner makes the reader ask for gigabytes, or abort.
It imports nothing from this package, so that it starts quickly.
"""

import csv
import json
import re
import resource
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineWorkbook

MEMORY_BYTES = 2 << 30


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).replace("\r", "")
    if cell.is_integer():  # every number in a sheet is a float, and the id 7 should not become 7.0
        return str(int(cell))
    return f"{cell}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(cell)) else str(cell)  # 1.234 could be 1234


def main(workbook_path: str, folder: str, delimiter: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    with Path(workbook_path).open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    print(json.dumps(workbook.sheet_names), flush=True)
    for index in range(len(workbook.sheet_names)):
        rows = workbook.get_sheet_by_index(index).to_python(skip_empty_area=False)
        with Path(folder, str(index)).open("w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, delimiter=delimiter, lineterminator="\n").writerows(map(_text, row) for row in rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
