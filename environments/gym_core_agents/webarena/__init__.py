"""WebArena (arXiv 2307.13854): its task files and its grading, on sites that the user hosts."""
