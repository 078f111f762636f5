"""The one write path: adding, erasing, and every change of who may read."""
