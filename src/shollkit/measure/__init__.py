"""Arbors to profiles and per-cell measures."""
