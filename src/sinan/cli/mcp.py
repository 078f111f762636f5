"""`sinan mcp`."""

import signal

import typer

from sinan.cli.options import DataDir
from sinan.cli.remote import Remote, with_remote
from sinan.errors import Invalid, Unauthenticated


@with_remote
def mcp(remote: Remote, context: typer.Context, data_dir: DataDir = None) -> None:
    """Serve MCP on standard input and output. With no address and no key, on the local store."""
    source = context.get_parameter_source("url")
    is_local = remote.key is None and (source is None or source.name == "DEFAULT")
    if remote.key is None and not is_local:
        raise Unauthenticated("Give a key, in SINAN_KEY or with --key.")
    if data_dir is not None and not is_local:
        raise Invalid("--data-dir is for the local store, and a key (SINAN_KEY) for a server.")

    import asyncio

    from sinan import logs
    from sinan.cli import bridge

    logs.to_stderr(as_json=False)

    async def serve() -> None:
        if not is_local:
            await bridge.serve(bridge.posting_to(remote))
            return
        from sinan.cli.local import local_store

        async with local_store(data_dir, remote) as post:
            await bridge.serve(post)

    # Unwinding would wait for a line of input, and every acknowledged write is on disk already.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve())
