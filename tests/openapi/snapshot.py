"""`python -m tests.openapi.snapshot` refreshes the committed OpenAPI document.

With `--release` it also becomes the baseline that later changes must not break.
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sinan.app import create_app
from sinan.config import Settings
from sinan.store.sqlite import SqliteDatabase

SNAPSHOT = Path(__file__).parents[2] / "docs/openapi.json"
RELEASED = Path(__file__).with_name("released.json")


def read(path):
    return json.loads(path.read_bytes())


def current():
    with TemporaryDirectory() as folder, closing(SqliteDatabase(Path(folder))) as database:
        return create_app(Settings(models={"enabled": False}), database).openapi()


def refresh(paths):
    document = current()
    for path in paths:
        text = json.dumps(document, indent=1, ensure_ascii=False)
        path.write_text(text + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["--release"]):
        sys.exit(__doc__)
    refresh([SNAPSHOT, RELEASED] if sys.argv[1:] else [SNAPSHOT])
