"""Start workers for targets, send them cases, and judge what comes back."""
