"""What is stored: its writer, its reader, and the rates in it."""
