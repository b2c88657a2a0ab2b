"""Estimates from statements that overlap and conflict (Nedel'ko and Lbov)."""
