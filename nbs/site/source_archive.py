"""Put the files that git tracks in the site, as kddnb.zip, for a reader who has no clone.

Quarto runs this after it has rendered the site.
"""

import os
import subprocess
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

ROOT = Path(__file__).resolve().parents[2]


def write_archive(site):
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True)
    if not listing.stdout:
        print("The site has no kddnb.zip. To make one, first run: git init && git add -A")
        return
    with ZipFile(site / "kddnb.zip", "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in os.fsdecode(listing.stdout).split("\0"):
            if (ROOT / name).is_file():
                archive.write(ROOT / name, f"kddnb/{name}")


if os.environ.get("QUARTO_PROJECT_RENDER_ALL"):  # not when it renders only the README
    write_archive(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
