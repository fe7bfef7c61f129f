"""The loop from a curriculum's task to a rewarded group. It knows no folder or trainer."""
