"""The parts of the commands: their arguments, Hydra, and what training prints."""
