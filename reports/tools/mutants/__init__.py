"""Plant faults in copies of the reference engine, to show that the claims can fail."""
