"""Preference profiles: what a user likes, with the situation selecting the tables."""
