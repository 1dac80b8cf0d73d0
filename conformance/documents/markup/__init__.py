"""Parse each kind of markup into blocks, and split the blocks into statements."""
