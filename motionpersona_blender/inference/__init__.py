"""The trained model at run time: numpy and onnxruntime only."""
