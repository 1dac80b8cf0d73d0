"""Makes a program that shows a disagreement as simple as it can be."""
