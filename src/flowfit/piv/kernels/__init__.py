"""The numerics of one pass: deforming, correlating and refining."""
