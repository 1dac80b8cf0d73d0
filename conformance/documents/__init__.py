"""From documentation to a status for each of its statements, in five stages.

`sources` finds the text, `markup` splits it into statements, `reviews` says which claims each one
cites, `status` weighs the results of those claims, and `patch` writes the corrections as a diff.
"""
