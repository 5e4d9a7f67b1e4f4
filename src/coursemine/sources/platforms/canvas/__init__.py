"""Instructure Canvas."""
