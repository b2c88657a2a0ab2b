"""Metanetworks: networks whose higher levels control the tables of the lower ones."""
