"""Plant mutants in copies of the reference engine, to show that the claims can fail."""
