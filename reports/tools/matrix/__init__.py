"""The release matrix: the whole suite on ten PyTorch releases and two other frameworks."""
