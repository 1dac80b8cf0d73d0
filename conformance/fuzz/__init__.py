"""A differential fuzzer for autograd's state: flags, gradients, hooks, and what raises.

`language` draws a program, `pair` runs it on two targets and `trials` compares them. `reduction`
and `triage` turn a disagreement into a known fault or a finding. `campaign` is the loop.
"""
