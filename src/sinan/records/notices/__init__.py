"""Writes events, each in the commit of its cause. `propagation` judges and delivers them."""
