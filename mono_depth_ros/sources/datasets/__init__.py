"""Data sets, in the layouts that their publishers ship."""
