"""D2L Brightspace."""
