import httpx


def endpoint(setting: str, route: str) -> httpx.URL:
    """The route of an API whose address was given with or without it, and perhaps with a query."""
    url, ending = httpx.URL(setting), route.encode()
    path, mark, query = url.raw_path.partition(b"?")
    return url.copy_with(raw_path=path.rstrip(b"/").removesuffix(ending) + ending + mark + query)
