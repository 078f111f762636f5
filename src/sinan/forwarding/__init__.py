"""Delivery of the outbox to Honcho."""
