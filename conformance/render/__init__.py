"""Turn results into text for terminals, files and CI. Nothing here runs a target."""
