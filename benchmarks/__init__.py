"""Scripts behind the published figures. They run from a checkout and are not installed."""
