"""The Model Context Protocol, at /mcp: tools over the routes of /v1."""
