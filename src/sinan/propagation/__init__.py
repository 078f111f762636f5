"""Subscriptions, and the ways to receive events: the inbox, streams, webhooks and the digest."""
