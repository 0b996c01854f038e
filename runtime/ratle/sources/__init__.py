"""Advice as source text: reading its files, and writing a first vocabulary."""
