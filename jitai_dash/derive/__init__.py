"""Derived columns: formulas, windows over any table, and whether each precedes the decision."""
