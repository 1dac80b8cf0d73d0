"""Read documentation, split it into statements, and judge each against the claims that it cites."""
