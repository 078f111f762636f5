"""The Honcho client, the sync of Sinan's data to Honcho, purges, and reads of derived data."""
