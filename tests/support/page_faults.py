"""What can be wrong with a page in a browser. Each function lists the faults that it finds."""

import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 800}
# In points.
A4, MARGIN, SMALLEST = (595, 842), 30, 8
_PROPER_NAMES = {"Basisline", "Transformer", "Diebold", "Mariano", "Kupiec", "Rank"}
_SYMBOLS = {"rf", "lnF", "lnS"}
_PLACEHOLDER = re.compile(
    r"\{[^{}]*\}|\[object|"
    r"(?<![A-Za-z])(?:nan|NaN|NaT|inf|null|undefined|None(?!\.)|n 元)(?![A-Za-z])"
)
_NUMBER = re.compile(r"-?\d[\d,.-]*%?")

_CLIPPED = Path(__file__).with_name("clipped.js").read_text("utf-8")
_TEXT = """() => [document.title, document.body.innerText,
  ...[...document.querySelectorAll("svg text")].map(one => one.textContent),
  ...[...document.querySelectorAll(".chart")].flatMap(one => one.data.map(trace => trace.name)),
].join("\\n")"""


def clipped(page, size):
    """On a screen of that size."""
    page.set_viewport_size(size)
    # The page lays itself out in the frame after the one that tells it of a new size.
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate(_CLIPPED)


def untranslated(page, language, typed=()):
    """`typed` is the user's own text, which stays as it is. Acronyms and codes pass."""
    text = page.evaluate(_TEXT)
    for own in sorted(typed, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z-]){re.escape(own)}(?![A-Za-z-])", " ", text)
    if language == "en":
        return re.findall(r"[\u3000-\u9fff\uff00-\uffef]+", text)
    words = re.findall(r"[A-Za-z]{2,}", re.sub(r"\w+\.(csv|parquet)", "", text, flags=re.ASCII))
    return sorted({word for word in words if not word.isupper()} - _PROPER_NAMES - _SYMBOLS)


def placeholders(page):
    return _PLACEHOLDER.findall(page.evaluate(_TEXT))


def printed(page, path):
    """The text of each sheet of its PDF, and the faults on them."""
    page.pdf(path=path, prefer_css_page_size=True)
    # The zoom gives sizes to a tenth of a point.
    command = [
        "pdftohtml",
        "-xml",
        "-stdout",
        "-i",
        "-nomerge",
        "-noroundcoord",
        "-zoom",
        "3",
        path,
    ]
    sheets = ElementTree.fromstring(subprocess.check_output(command))
    sizes = {font.get("id"): float(font.get("size")) / 3 for font in sheets.iter("fontspec")}
    sheets, faults = sheets.findall("page"), []
    texts = subprocess.check_output(["pdftotext", "-layout", path, "-"]).decode().split("\f")[:-1]
    for number, (sheet, text) in enumerate(zip(sheets, texts, strict=True), start=1):
        if any(
            abs(float(sheet.get(k)) / 3 - a4) > 2
            for k, a4 in zip(("width", "height"), A4, strict=True)
        ):
            faults.append(f"sheet {number} is not A4")
        if not re.search(rf"\b{number} ?/ ?{len(sheets)}\s*$", text):
            faults.append(f"sheet {number} has no number")
        for piece in sheet.iter("text"):
            left, words = float(piece.get("left")) / 3, "".join(piece.itertext()).strip()
            # A line's last full stop may hang in Chinese.
            if words and not MARGIN <= left <= A4[0] - MARGIN + 6 - float(piece.get("width")) / 3:
                faults.append(f"in the margin of sheet {number}: {words}")
            if words and sizes[piece.get("font")] < SMALLEST:
                faults.append(f"too small on sheet {number}: {words}")
    cells = page.eval_on_selector_all("td.number", "cells => cells.map(one => one.textContent)")
    lost = Counter(filter(_NUMBER.fullmatch, cells)) - Counter(_NUMBER.findall(" ".join(texts)))
    return texts, faults + [f"not printed whole: {number}" for number in lost]
