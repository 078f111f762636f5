# These need Playwright and Chromium, so they run only when named: pytest tests/console/browser
collect_ignore = ["browser"]
