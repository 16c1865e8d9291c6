"""Figures for the report and the docks. Each `draw_...` fills a matplotlib Figure, without pyplot."""
