"""The compiled loops that all learners share. Importing any of them loads numba.

Feature matrices are terms by rows and C-contiguous, so that loops over rows vectorise.
"""
