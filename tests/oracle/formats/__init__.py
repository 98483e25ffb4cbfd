"""What Flink writes for the same rows and options, byte for byte."""
