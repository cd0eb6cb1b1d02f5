"""Figures, and the HTML report of a study. Nothing here touches pyplot or its global state."""
