"""Figures of any result, and the HTML page that holds them. `build.py` is the way in."""
