"""Our human parser: a DINOv2 teacher learns from CCP, and teaches a fast student."""
