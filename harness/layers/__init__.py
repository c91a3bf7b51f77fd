"""Is each layer right? The CPU computes it again from the values that the GPU really gave it.

That tells a layer's own error from what it inherits, so its bound is far tighter than any that
a model's outputs can have.
"""
