"""From a YAML file to validated settings and the plugins that they name."""
