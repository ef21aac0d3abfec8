"""The loops that all learners share, and what compiles them.

Feature matrices are terms by rows and C-contiguous, so that loops over rows vectorise.
"""
