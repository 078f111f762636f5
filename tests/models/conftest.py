# These need the models extra, and convert two models, so they run only when named.
collect_ignore = ["real"]
