"""What runs inside a target's interpreter: standard library only, in Python 3.7 syntax."""
