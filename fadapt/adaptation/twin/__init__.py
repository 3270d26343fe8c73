"""Recovering from a fault in a simulator that is fitted to a few seconds of the robot's log."""
