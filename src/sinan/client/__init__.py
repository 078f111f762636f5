"""The Python client. Only `local` and `local_keys` import the server."""
