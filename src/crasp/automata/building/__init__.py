"""From an analysis to formulas: finding them, shortening them and proving them right."""
