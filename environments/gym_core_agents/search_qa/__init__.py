"""The `search_qa` environment: an invented encyclopaedia or the user's, and questions on it."""
