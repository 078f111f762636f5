"""Measures of recall and latency, taken through the HTTP API."""
