"""Callers, keys, and the policy, which only decides."""
