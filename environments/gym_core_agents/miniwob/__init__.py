"""MiniWoB++ (arXiv 1802.08802), on the pages that its own package holds."""
