# These need Schemathesis and over a minute, so they run only when named: pytest tests/fuzz/api
collect_ignore = ["api"]
