"""Pure functions of text: no database, no network, no clock."""
