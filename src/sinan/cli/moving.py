"""`sinan move-to-postgres`."""

from contextlib import closing
from functools import partial

from sinan.cli.exits import plain_errors
from sinan.cli.options import ConfigFile, DataDir
from sinan.cli.terminal import say


def move_to_postgres(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Copy the SQLite store, keys included, into the empty one at database_url."""
    from sinan.cli.bars import bars
    from sinan.config import load_settings
    from sinan.errors import SetupError
    from sinan.store.moving import move
    from sinan.store.opening import open_database, plain_faults

    with plain_errors():
        settings = load_settings(config, data_dir=data_dir)
        if settings.database_url is None:
            raise SetupError("Say where to move it, with SINAN_DATABASE_URL.")
        with closing(open_database(settings)) as target, plain_faults(target), bars() as show:
            records = move(settings.data_dir, target, partial(show, "Copying"))
    say(f"Copied {records:,} record(s) to {target.where}. Start the server with these settings.")
    say(f"The store in {settings.data_dir} is unchanged, and later deletions will not reach it.")
