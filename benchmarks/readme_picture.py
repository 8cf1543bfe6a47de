"""Remakes docs/tearsheet.png from the demo's report. Run `basisline demo` first."""

import argparse
import io
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 1280


def main() -> None:
    sys.path.append(str(ROOT / "tests" / "support"))
    from browser import chromium

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", nargs="?", type=Path, default=Path("runs/demo/report.html"))
    address = parser.parse_args().report.resolve().as_uri()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600})
        page.goto(address)
        page.wait_for_selector(".chart .legend")
        height = page.evaluate("document.querySelector('.opening').getBoundingClientRect().bottom")
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height + 8})
    picture = Image.open(io.BytesIO(shot)).convert("RGB")
    picture.save(ROOT / "docs" / "tearsheet.png", optimize=True)


if __name__ == "__main__":
    main()
