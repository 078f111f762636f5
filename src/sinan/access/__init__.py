"""Callers, keys, the audit log, and the read and write policies, which only decide."""
