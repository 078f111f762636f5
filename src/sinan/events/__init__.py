"""Who is told of a write, and how: subscriptions, corrections, the inbox and webhooks."""
