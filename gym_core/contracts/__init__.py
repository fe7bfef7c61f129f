"""The base classes that plugins implement, and the records that pass between them."""
