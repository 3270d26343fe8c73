"""The figures: `plan` says which there are, and the other modules draw them."""
