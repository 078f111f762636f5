"""Route plans, and the budgeted context that follows them."""
