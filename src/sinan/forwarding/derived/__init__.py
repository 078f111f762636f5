"""What Honcho derived, served to those who may read all that it was derived from."""
