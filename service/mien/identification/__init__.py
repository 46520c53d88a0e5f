"""Who appears in a photo or a video, and when."""
