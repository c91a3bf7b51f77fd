"""A suite, run night after night on one phone or a lab."""
