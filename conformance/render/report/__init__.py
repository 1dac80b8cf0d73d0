"""The formats of `conformance report`. Each is a pure function of saved results."""
