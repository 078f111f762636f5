"""The one door to records: nothing outside this package imports their tables.

A service gets a `Reader`, which is bound to its caller and gives only what that caller may read,
or a `Writer`, which also changes records as the write policy allows. `unfiltered` is for workers,
export and management, and import-linter lists who may import it.
"""
