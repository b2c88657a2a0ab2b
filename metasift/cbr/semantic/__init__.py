"""Sentence vectors as evidence, and for finding the precedents of a paraphrase."""
