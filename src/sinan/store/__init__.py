"""Tables, transactions and the change log."""
