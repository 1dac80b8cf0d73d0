"""What the laws of the operators record in place of a value."""

RAISES = "an exception"  # What a law records in place of a derivative that the target refused.
REFUSALS = "tensors whose change makes backward raise"  # A label of operator.mutation.
