"""A differential fuzzer for autograd's state: flags, gradients, hooks, and what raises.

forms, program and model say what a program is; generator draws one; pair runs it on two targets;
outcomes compares; reducer and triage turn a difference into a finding; campaign is the loop.
"""
