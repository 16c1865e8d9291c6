"""Spreadsheets: their cells as text, the numbers in them, and the layouts that counts come in."""
