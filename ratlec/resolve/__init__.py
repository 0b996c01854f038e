"""From a syntax tree to a vocabulary and rules, with names resolved and fuzzy phrases worked out."""
