"""Thin HTTP surfaces over the services."""
