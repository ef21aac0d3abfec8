"""The actor's compiled loops. `mu` is actions by reward terms; `theta` has no reference action."""
