"""Figures as rows of styled text. Nothing here knows of studies, widgets or actual colours."""
