"""Packs, moves and unpacks a folder between sites, all three at once."""
