"""`python -m tests.openapi.snapshot` refreshes the committed OpenAPI document.

That of each release is kept in `released/`, by `tests.released.record`.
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
RELEASED = Path(__file__).with_name("released")


def read(path):
    return json.loads(path.read_bytes())


def current():
    with TemporaryDirectory() as folder, closing(SqliteDatabase(Path(folder))) as database:
        return create_app(Settings(models={"enabled": False}), database).openapi()


def write(path):
    text = json.dumps(current(), indent=1, ensure_ascii=False)
    path.write_text(text + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(__doc__)
    write(SNAPSHOT)
