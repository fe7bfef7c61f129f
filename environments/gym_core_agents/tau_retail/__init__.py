"""tau-bench's retail domain (Yao et al., 2024): serve a customer, with tools and by rules."""
