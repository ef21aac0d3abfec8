"""Moved."""

from jitai_dash.learner.actor_critic.online import ActorCritic

__all__ = ["ActorCritic"]
