"""Files of weights: NumPy's .npz, and ONNX."""
