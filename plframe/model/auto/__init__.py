"""`auto`: try a portfolio out of fold, blend the best, and calibrate, on candidate sets alone."""
