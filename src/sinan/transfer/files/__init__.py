"""A workspace to and from files: Sinan's own export, chat logs, and hippo-memory's stores."""
