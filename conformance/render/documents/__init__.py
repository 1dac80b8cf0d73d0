"""What `conformance docs` prints."""
