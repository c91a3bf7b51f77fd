"""One run: from its options, through the devices, to stored results.

Every kind of variant enters in jobs.py, as a function from a device's Setup to Cases. From there
on nothing knows one kind from another, but for the passes that only our own backend can make.
"""
