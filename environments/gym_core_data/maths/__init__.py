"""Whether two mathematical answers are the same. The text is parsed, and never evaluated."""
