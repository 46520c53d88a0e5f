"""Model bundles, and the ONNX sessions that run them."""
