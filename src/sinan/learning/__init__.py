"""Turns messages into memories with the LLM, inside the access rule of each message."""
