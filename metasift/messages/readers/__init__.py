"""Files as users have them, one format a module. `read.py` is the way in."""
