"""Learners, behind one protocol, and what can be asked of any of them offline."""
