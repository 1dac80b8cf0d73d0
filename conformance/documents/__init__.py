"""From documentation to a status for each of its statements, in four stages.

`sources` finds the text, `markup` splits it into statements, `reviews` says which claims each one
cites, and `status` weighs the results of those claims.
"""
