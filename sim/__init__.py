"""Stimulus, scoreboard, benches and simulator runners."""
